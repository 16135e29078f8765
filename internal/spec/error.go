package spec

import (
	"errors"
	"fmt"
	"strings"
)

// FieldError is bad input, with the path of the field that holds it.
type FieldError struct {
	Field   string // such as "rules[1].host"
	Message string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Message }

// Invalid returns a FieldError.
func Invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// Within places an error under a field, extending its path if it has one. It passes nil through.
func Within(field string, err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*FieldError](err)
	if !ok {
		return &FieldError{Field: field, Message: err.Error()}
	}
	if !strings.HasPrefix(inner.Field, "[") {
		field += "."
	}
	return &FieldError{Field: field + inner.Field, Message: inner.Message}
}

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
