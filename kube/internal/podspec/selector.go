package podspec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// allOf is requirements in Berth's syntax, which must all hold.
type allOf []string

// anyOf is a selector: it matches when one of its branches does, and so matches nothing if it has none.
type anyOf []allOf

// nothing is a selector that no Node or pod of any cluster matches, in a rule of any kind.
const nothing = ClusterLabel + ",!" + ClusterLabel

// and returns the selector with more requirements in front of each branch.
func (s anyOf) and(more ...string) anyOf {
	result := make(anyOf, len(s))
	for i, branch := range s {
		for _, requirement := range slices.Concat(more, branch) {
			if !slices.Contains(result[i], requirement) {
				result[i] = append(result[i], requirement)
			}
		}
	}
	return result
}

// text writes the selector, or refuses the field that it came from if Berth would refuse it.
func (s anyOf) text(field string) (string, error) {
	if len(s) == 0 {
		return nothing, nil
	}
	terms, branches := 0, make([]string, len(s))
	for i, branch := range s {
		terms, branches[i] = terms+len(branch), strings.Join(branch, ",")
	}
	text := strings.Join(branches, " || ")
	if terms > maxSelectorTerms || len(text) > maxSelectorBytes {
		return "", &Refusal{field, fmt.Sprintf("this needs a selector of %d requirements and %d bytes; Berth's limits are %d and %d",
			terms, len(text), maxSelectorTerms, maxSelectorBytes)}
	}
	return text, nil
}

// quote leaves bare only the characters of a valid label, and the colon of the bridge's own.
func quote(word string) string {
	needsQuotes := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_./:", r)
	}
	if word == "" || strings.ContainsFunc(word, needsQuotes) {
		return strconv.Quote(word)
	}
	return word
}

func in(key string, values ...string) string    { return compare(key, "=", " in ", values) }
func notIn(key string, values ...string) string { return compare(key, "!=", " notin ", values) }
func exists(key string) string                  { return quote(key) }
func absent(key string) string                  { return "!" + quote(key) }

func compare(key, withOne, withMany string, values []string) string {
	words := slices.Compact(slices.Sorted(slices.Values(values)))
	for i, word := range words {
		words[i] = quote(word)
	}
	if len(words) == 1 {
		return quote(key) + withOne + words[0]
	}
	return quote(key) + withMany + "(" + strings.Join(words, ",") + ")"
}

func equalTo(labels map[string]string) allOf {
	var all allOf
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		all = append(all, in(LabelKey(key), labels[key]))
	}
	return all
}

// setRequirement translates a valid use of one of the four operators that Nodes' and pods' selectors share.
func setRequirement(key string, operator metav1.LabelSelectorOperator, values []string) string {
	switch operator {
	case metav1.LabelSelectorOpIn:
		return in(key, values...)
	case metav1.LabelSelectorOpNotIn:
		return notIn(key, values...)
	case metav1.LabelSelectorOpExists:
		return exists(key)
	default:
		return absent(key)
	}
}

// labelRequirements translates a label selector that is not nil. Old pods may hold one that is no longer valid.
func labelRequirements(field string, selector *metav1.LabelSelector) (allOf, error) {
	if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
		return nil, &Refusal{field + ".labelSelector", err.Error()}
	}
	all := equalTo(selector.MatchLabels)
	for _, e := range selector.MatchExpressions {
		all = append(all, setRequirement(LabelKey(e.Key), e.Operator, e.Values))
	}
	return all, nil
}

// domainKey translates a topology key.
func domainKey(field, key string) (string, error) {
	if key == "" || key == "host" {
		// Berth reads either as "every host is its own domain", which a label of that name need not mean.
		return "", &Refusal{field + ".topologyKey", fmt.Sprintf("Berth cannot use %q as a topology key; use another label", key)}
	}
	return LabelKey(key), nil
}
