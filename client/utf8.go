package client

import (
	"reflect"
	"slices"
	"unicode/utf8"
)

// invalidText finds a string in a value that is not valid UTF-8.
func invalidText(v reflect.Value) (text string, found bool) {
	var parts []reflect.Value
	switch v.Kind() {
	case reflect.String:
		return v.String(), !utf8.ValidString(v.String())
	case reflect.Pointer:
		parts = append(parts, v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				parts = append(parts, value)
			}
		}
	case reflect.Map, reflect.Slice:
		for key, value := range v.Seq2() {
			parts = append(parts, key, value)
		}
	default:
	}
	found = slices.ContainsFunc(parts, func(part reflect.Value) bool {
		text, found = invalidText(part)
		return found
	})
	return text, found
}
