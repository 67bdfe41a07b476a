package sessionid

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// EnoughSamples is how many IDs it takes to be sure that a character which never changes is fixed.
const EnoughSamples = 6

// Room is an upper bound on the random bits in each of the IDs, which were issued
// within moments of each other. A counter or a clock reading counts for nothing.
func Room(ids []string) float64 {
	fields := fieldsOf(ids)
	varying := 0
	var seen strings.Builder
	for _, field := range slices.DeleteFunc(fields, isReading) {
		characters, longest := varyingCharacters(field)
		seen.WriteString(characters)
		varying += longest
	}
	return float64(varying) * math.Log2(alphabetSize(seen.String()))
}

// fieldsOf returns each ID's value of each field. IDs whose punctuation varies, as in base64, are one field.
func fieldsOf(ids []string) [][]string {
	punctuation := func(id string) string { return wordPattern.ReplaceAllString(id, "w") }
	if slices.ContainsFunc(ids, func(id string) bool { return punctuation(id) != punctuation(ids[0]) }) {
		return [][]string{ids}
	}
	fields := make([][]string, len(wordPattern.FindAllString(ids[0], -1)))
	for _, id := range ids {
		for i, word := range wordPattern.FindAllString(id, -1) {
			fields[i] = append(fields[i], word)
		}
	}
	return fields
}

// isReading spots numbers that lie close together, as those of a clock or a counter do.
func isReading(values []string) bool {
	const fewestShared, mostVarying = 3, 12 // a quarter of an hour in nanoseconds
	shared, _ := sharedEnds(values)
	return shared >= fewestShared && !slices.ContainsFunc(values, func(value string) bool {
		return !isNumber(value) || len(value)-shared > mostVarying
	})
}

// varyingCharacters returns those that are not fixed, and the most of them in any one value.
func varyingCharacters(values []string) (characters string, longest int) {
	head, tail := sharedEnds(values)
	aligned := !slices.ContainsFunc(values, func(value string) bool { return len(value) != len(values[0]) })
	var all []byte
	for _, value := range values {
		before := len(all)
		for i := head; i < len(value)-tail; i++ {
			if !aligned || slices.ContainsFunc(values, func(other string) bool { return other[i] != value[i] }) {
				all = append(all, value[i])
			}
		}
		longest = max(longest, len(all)-before)
	}
	return string(all), longest
}

// sharedEnds counts the bytes at the beginning and at the end that all values have in common.
func sharedEnds(values []string) (head, tail int) {
	head, tail = len(values[0]), len(values[0])
	for _, value := range values[1:] {
		from, to := varyingPart(values[0], value)
		if value != values[0] {
			head, tail = min(head, from), min(tail, len(values[0])-to)
		}
	}
	return head, tail
}

// alphabets go from the smallest up.
var alphabets = []struct {
	pattern *regexp.Regexp
	size    float64
}{
	{regexp.MustCompile(`^[0-9]*$`), 10},
	{regexp.MustCompile(`^([0-9a-f]*|[0-9A-F]*)$`), 16},
	{regexp.MustCompile(`^([0-9a-z]*|[0-9A-Z]*)$`), 36},
	{regexp.MustCompile(`^[\w+/=.-]*$`), 64},
}

func alphabetSize(characters string) float64 {
	for _, alphabet := range alphabets {
		if alphabet.pattern.MatchString(characters) {
			return alphabet.size
		}
	}
	return '~' - '!' + 1
}
