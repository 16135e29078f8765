package strictjson

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/internal/spec"
)

// SplitList reads an object whose one field is a list, and returns the items as parts of data. It checks no more of
// an item than its syntax, so that whatever else is wrong with one is found when that one is decoded.
func SplitList(data []byte, field string, limit int) (items [][]byte, err error) {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := d.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, spec.Invalid("body", "must be a JSON object")
	}
	switch name, err := d.ReadToken(); {
	case err != nil:
		return nil, spec.Within("body", err)
	case name.Kind() == '}':
		return nil, spec.Invalid(field, "is missing")
	case name.String() != field:
		return nil, spec.Invalid("body", "has the unknown field %.64q; it takes only %s", name.String(), field)
	}
	if open, err := d.ReadToken(); err != nil || open.Kind() != '[' {
		return nil, spec.Invalid(field, "must be a list")
	}
	for d.PeekKind() != ']' {
		item, err := d.ReadValue()
		if err != nil {
			return nil, spec.Within(field, err)
		}
		if len(items) == limit {
			return nil, spec.Invalid(field, "has too many items; the limit is %d", limit)
		}
		end := int(d.InputOffset())
		items = append(items, data[end-len(item):end])
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, spec.Within(field, err)
	}
	if end, err := d.ReadToken(); err != nil || end.Kind() != '}' {
		return nil, spec.Invalid("body", "must end after %s, which is its only field", field)
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, spec.Invalid("body", "must be one JSON object, with nothing after it")
	}
	return items, nil
}
