// Package kind names the kinds of object that commands take as their first argument.
package kind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/strictjson"
)

// Kind is what a command's first argument names.
type Kind string

// The kinds.
const (
	Host      Kind = "host"
	Workload  Kind = "workload"
	Placement Kind = "placement"
	Team      Kind = "team"
)

// All lists every kind.
var All = []Kind{Host, Workload, Placement, Team}

// MarshalText capitalises the kind, to match the kind field of an API object.
func (k Kind) MarshalText() ([]byte, error) {
	return []byte(strings.ToUpper(string(k[:1])) + string(k[1:])), nil
}

// Parse reads a kind in the singular or the plural, and suggests one for a misspelling.
func Parse(word string) (Kind, error) {
	if k := Kind(strings.TrimSuffix(strings.ToLower(word), "s")); slices.Contains(All, k) {
		return k, nil
	}
	known := make([]string, len(All))
	for i, k := range All {
		known[i] = string(k)
	}
	return "", fmt.Errorf("unknown kind %q%s", word, strictjson.Suggest(word, known))
}
