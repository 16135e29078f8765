package strictjson

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the end of a message about an unknown word: the near miss if there is one, or
// else the known words.
func Suggest(word string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	word = strings.ToLower(fmt.Sprintf("%.64s", word))
	best, least := "", len(word)/4+2
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return "; the choices are " + strings.Join(known, ", ")
}
