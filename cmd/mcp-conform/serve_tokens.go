package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var (
	yamlLine = regexp.MustCompile(`line \d+: `)
	// Anything else in a token is a slip, such as a pasted "Bearer " or a typographic quote.
	visibleASCII = regexp.MustCompile(`^[!-~]+$`)
)

// readTokens reads a map from users to bearer tokens. It keeps the YAML library's
// messages out of its errors, since they quote the file.
func readTokens(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	const want = `want YAML with one line "USER: TOKEN" for each user, and no user twice`
	var tokens map[string]string
	if err := yaml.Unmarshal(data, &tokens); err != nil {
		return nil, fmt.Errorf("%s: %s%s", path, yamlLine.FindString(err.Error()), want)
	} else if len(tokens) == 0 {
		return nil, fmt.Errorf("%s names no user: %s", path, want)
	}
	owners := map[string]string{}
	for _, user := range slices.Sorted(maps.Keys(tokens)) {
		token := tokens[user]
		switch other, taken := owners[token]; {
		case user == "" || token == "":
			return nil, fmt.Errorf("%s has an empty user or token: %s", path, want)
		case !visibleASCII.MatchString(token):
			return nil, fmt.Errorf("%s: the token of %q has a blank or a character that is not ASCII", path, user)
		case taken:
			return nil, fmt.Errorf("%s gives %q and %q the same token", path, other, user)
		}
		owners[token] = user
	}
	return tokens, nil
}
