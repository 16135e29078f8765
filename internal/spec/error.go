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

// Abridge cuts a long text short.
func Abridge(text string) string {
	const most = 160
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
