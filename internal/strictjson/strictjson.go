// Package strictjson decodes JSON input, and names the field in whatever it refuses: bad syntax,
// invalid UTF-8, a wrong type, and an unknown or repeated field.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

// A status is skipped unread, so that what a newer server wrote can be sent back to an older one.
var options = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(skip[*api.HostStatus](), skip[*api.WorkloadStatus](), json.UnmarshalFromFunc(readRule))),
)

func skip[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ T) error { return d.SkipValue() })
}

// Decode reads one JSON object into the struct that target points to. Errors are *spec.FieldError.
func Decode(data []byte, target any) error { return decode(data, target, false) }

// DecodePatch is Decode for a merge patch, where null may also remove an entry of a map.
func DecodePatch(data []byte, target any) error { return decode(data, target, true) }

func decode(data []byte, target any, patch bool) error {
	root := reflect.TypeOf(target)
	if kind := jsontext.Value(data).Kind(); kind != '{' {
		return spec.Invalid("body", "must be a JSON object")
	}
	if err := refuseLongLists(data); err != nil {
		return explain(err, root)
	}
	if err := json.Unmarshal(data, target, options); err != nil {
		return explain(err, root)
	}
	if bytes.Contains(data, []byte("null")) {
		return refuseNulls(data, root, patch)
	}
	return nil
}

// refuseNulls finds a null in a list or map, which would be read as an empty item. A null field
// is simply left out.
func refuseNulls(data []byte, root reflect.Type, patch bool) error {
	tokens := jsontext.NewDecoder(bytes.NewReader(data))
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // The data has been decoded once, so this is its end.
		}
		if token.Kind() != 'n' || tokens.StackDepth() > maxFieldDepth {
			continue
		}
		path, parent := locate(tokens.StackPointer(), root)
		if parent != nil && (parent.Kind() == reflect.Slice || parent.Kind() == reflect.Map && !patch) {
			return spec.Invalid(path, "cannot be null")
		}
	}
}

// maxFieldDepth is deeper than any typed field lies. Below it there is only opaque data.
const maxFieldDepth = 8

func explain(err error, root reflect.Type) error {
	if early, ok := errors.AsType[*earlyRefusal](err); ok {
		path, _ := locate(early.at, root)
		return spec.Invalid(path, "%s", early.message)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		path, _ := locate(syntax.JSONPointer, root)
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return spec.Invalid(path, "is given twice")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return spec.Invalid(path, "malformed JSON: it ends early, at byte %d", syntax.ByteOffset)
		}
		return spec.Invalid(path, "malformed JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return spec.Within("body", err)
	}
	path, parent := locate(semantic.JSONPointer, root)
	if errors.Is(err, json.ErrUnknownName) && parent != nil {
		return spec.Invalid(path, "unknown field%s", Suggest(semantic.JSONPointer.LastToken(), fieldNames(parent)))
	}
	return spec.Invalid(path, "must be %s", describe(semantic.GoType))
}

// locate turns a JSON pointer into a path such as "rules[1].host", and returns the type that holds
// its last step. That type is nil inside data that is not ours to read.
func locate(pointer jsontext.Pointer, t reflect.Type) (path string, parent reflect.Type) {
	var steps []string
	for step := range pointer.Tokens() {
		for t != nil && t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t == nil || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			parent = nil
			break
		}
		if parent = t; step == "" {
			step = `""`
		}
		switch t.Kind() {
		case reflect.Slice:
			steps, t = append(steps, "["+step+"]"), t.Elem()
		case reflect.Map:
			steps, t = append(steps, fmt.Sprintf(".%.128s", step)), t.Elem()
		default:
			steps, t = append(steps, fmt.Sprintf(".%.128s", step)), fieldType(t, step)
		}
	}
	if len(steps) == 0 {
		return "body", parent
	}
	return strings.TrimPrefix(strings.Join(steps, ""), "."), parent
}

func fieldNames(t reflect.Type) []string {
	if t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

func fieldType(t reflect.Type, name string) reflect.Type {
	if i := slices.Index(fieldNames(t), name); i >= 0 && name != "status" {
		return t.Field(i).Type
	}
	return nil
}

func describe(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	if t == reflect.TypeFor[api.Quantity]() || t == reflect.TypeFor[api.Port]() {
		return "a string or a number"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a whole number within range"
	}
}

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
