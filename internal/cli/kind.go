package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/internal/strictjson"
)

// kind is what a command's first argument names.
type kind string

const (
	hostKind      kind = "host"
	workloadKind  kind = "workload"
	placementKind kind = "placement"
)

var kinds = []kind{hostKind, workloadKind, placementKind}

// MarshalText spells it as an object's own kind field does.
func (k kind) MarshalText() ([]byte, error) {
	return []byte(strings.ToUpper(string(k[:1])) + string(k[1:])), nil
}

// parseKind takes the singular or the plural.
func parseKind(word string) (kind, error) {
	if k := kind(strings.TrimSuffix(strings.ToLower(word), "s")); slices.Contains(kinds, k) {
		return k, nil
	}
	known := make([]string, len(kinds))
	for i, k := range kinds {
		known[i] = string(k)
	}
	return "", fmt.Errorf("unknown kind %q%s", word, strictjson.Suggest(word, known))
}
