package native

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/internal/manifest/internal/source"
)

// appendJSON writes a node as the JSON for a type, which is nil where any value will do. A scalar
// that is wanted as a string becomes one as it was spelt, so the label 1.10 does not turn into 1.1.
func appendJSON(dst []byte, n *source.Node, t reflect.Type) ([]byte, error) {
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[json.RawMessage]() {
		t = nil
	}
	switch {
	case n.Kind == source.Map:
		return appendObject(dst, n, t)
	case n.Kind == source.List && t == reflect.TypeFor[map[string]string]():
		labels, err := labelMap(n)
		if err != nil {
			return nil, err
		}
		return appendObject(dst, labels, t)
	case n.Kind == source.List:
		return appendArray(dst, n, t)
	case n.Kind == source.Null:
		return append(dst, "null"...), nil
	case t != nil && t.Kind() == reflect.Int && n.Quoted && source.IsJSONNumber(n.Text):
		return nil, n.Errorf("%.64q is text; write the number without quotes", n.Text)
	case t != nil && (t.Kind() == reflect.String || n.Kind == source.String):
		text, err := n.AsText("a value")
		if err != nil {
			return nil, err
		}
		return appendString(dst, n.Pos, text)
	case n.Kind == source.Bool:
		if strings.EqualFold(n.Text, "true") || strings.EqualFold(n.Text, "false") {
			return append(dst, strings.ToLower(n.Text)...), nil
		}
	case n.Kind == source.Number:
		return append(dst, n.Text...), nil
	}
	return appendString(dst, n.Pos, n.Text)
}

// labelMap reads labels that are written as a list of k=v, as Compose files may have them.
func labelMap(list *source.Node) (*source.Node, error) {
	labels := &source.Node{Pos: list.Pos, Kind: source.Map}
	for _, item := range list.Items {
		text, err := item.AsText("a label in a list")
		if err != nil {
			return nil, err
		}
		key, value, _ := strings.Cut(text, "=")
		labels.Fields = append(labels.Fields, source.Field{
			Pos: item.Pos, Key: key, Quoted: item.Quoted,
			Value: &source.Node{Pos: item.Pos, Kind: source.String, Text: value, Quoted: item.Quoted},
		})
	}
	return labels, nil
}

func appendString(dst []byte, pos source.Pos, text string) ([]byte, error) {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return nil, pos.Errorf("%.64q is not valid UTF-8", text)
	}
	return dst, nil
}

func appendArray(dst []byte, n *source.Node, t reflect.Type) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, item := range n.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(dst, item, memberType(t, "")); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func appendObject(dst []byte, n *source.Node, t reflect.Type) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, f := range n.Fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if t != nil {
			if err := f.CheckKey(); err != nil {
				return nil, err
			}
		}
		if dst, err = appendString(dst, f.Pos, f.Key); err != nil {
			return nil, err
		}
		dst = append(dst, ':')
		if t != nil && t.Kind() == reflect.Struct && (f.Key == "status" || f.Key == "revision") {
			dst = append(dst, "null"...)
		} else if dst, err = appendJSON(dst, f.Value, memberType(t, f.Key)); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

func memberType(t reflect.Type, key string) reflect.Type {
	switch {
	case t == nil:
	case t.Kind() == reflect.Map || t.Kind() == reflect.Slice:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
				return field.Type
			}
		}
	}
	return nil
}
