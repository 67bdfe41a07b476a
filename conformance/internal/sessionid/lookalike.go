// Package sessionid studies the session IDs that a server has issued.
package sessionid

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// safeBits is how much chance a made-up ID needs to be nobody's, even among a million sessions.
const safeBits = 40

var (
	uuidPattern = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	jwtPattern  = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]*\.[\w.-]*$`)
	wordPattern = regexp.MustCompile(`[0-9A-Za-z]+`)
)

const digits = "0123456789"

// Lookalike makes up an ID with the length, fixed parts and alphabet of id; other
// is a second real one. It reports false if the result might be somebody's.
func Lookalike(id, other string, random *rand.Rand) (string, bool) {
	from, to := varyingPart(id, other)
	alphabet := charactersOf(id[from:to] + other[from:len(other)-len(id)+to])
	if jwtPattern.MatchString(id) {
		from = max(from, strings.LastIndex(id, ".")+1) // the other parts must still parse
	}
	// The last character of base64 has bits that must be zero.
	kept := []int{to - 1}
	for _, span := range uuidPattern.FindAllStringIndex(id, -1) {
		const version, variant = 14, 19
		kept = append(kept, span[0]+version, span[0]+variant)
	}

	made, bits := []byte(id), 0.0
	for _, word := range wordPattern.FindAllStringIndex(id, -1) {
		choices := alphabet
		if isNumber(id[word[0]:word[1]]) {
			choices = digits
		}
		for i := max(from, word[0]); i < min(to, word[1]); i++ {
			if !slices.Contains(kept, i) {
				made[i] = choices[random.IntN(len(choices))]
				bits += math.Log2(float64(len(choices)))
			}
		}
	}
	return string(made), bits >= safeBits
}

// MayBeSigned reports whether an ID looks like a token that a server verifies, rather than a key that it looks up.
func MayBeSigned(id, other string) bool {
	const longestKey, shortestSignature = 64, 16
	from, to := varyingPart(id, other)
	varying := id[from:to]
	dot := strings.LastIndex(varying, ".")
	return jwtPattern.MatchString(id) || len(varying) > longestKey || dot >= 0 && len(varying)-dot > shortestSignature
}

// varyingPart is the span of id that is left without the beginning and end that other shares.
func varyingPart(id, other string) (from, to int) {
	shortest, shared := min(len(id), len(other)), 0
	for from < shortest && id[from] == other[from] {
		from++
	}
	for from+shared < shortest && id[len(id)-1-shared] == other[len(other)-1-shared] {
		shared++
	}
	return from, len(id) - shared
}

// charactersOf gives each letter and digit of the text once.
func charactersOf(text string) string {
	characters := []byte(strings.Join(wordPattern.FindAllString(text, -1), ""))
	slices.Sort(characters)
	return string(slices.Compact(characters))
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }
