package usage

import (
	"fmt"
	"strings"
)

// ParsePairs reads the values of a repeated KEY=VALUE flag. It returns nil if there are none.
func ParsePairs[V ~string](flag string, pairs []string) (map[string]V, error) {
	if len(pairs) == 0 {
		return nil, nil //nolint:nilnil // A nil map is a field left out.
	}
	parsed := map[string]V{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%s %q must be KEY=VALUE", flag, pair)
		}
		if _, repeated := parsed[key]; repeated {
			return nil, fmt.Errorf("%s gives %q twice", flag, key)
		}
		parsed[key] = V(value)
	}
	return parsed, nil
}
