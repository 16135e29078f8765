package spec

import (
	"fmt"
)

// parseList parses each item of a field. It keeps nil apart from empty: one is a field left out,
// the other a field that says "none".
func parseList[In, Out any](field string, items []In, limit int, parse func(In) (Out, error)) ([]Out, error) {
	if items == nil {
		return nil, nil
	}
	if err := checkCount(field, len(items), limit); err != nil {
		return nil, err
	}
	parsed := make([]Out, len(items))
	for i, item := range items {
		var err error
		if parsed[i], err = parse(item); err != nil {
			return nil, Within(fmt.Sprintf("%s[%d]", field, i), err)
		}
	}
	return parsed, nil
}

func checkCount(field string, count, limit int) error {
	if count > limit {
		return Invalid(field, "has %d items; the limit is %d", count, limit)
	}
	return nil
}

// Strings returns the written form of each item, and nil for nil.
func Strings[T fmt.Stringer](items []T) []string {
	if items == nil {
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return texts
}

// OrNil makes an empty slice nil, so that equal records are deeply equal.
func OrNil[S ~[]E, E any](s S) S {
	if len(s) == 0 {
		return nil
	}
	return s
}
