package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/berth/berth/internal/manifest"
)

// format is the value of --output.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
	formatWide format = "wide"
)

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML && *f != formatWide {
		return errors.New("must be json, yaml or wide")
	}
	return nil
}

func (f format) isData() bool { return f == formatJSON || f == formatYAML }

// show prints a value as data if that was asked for, and otherwise calls forPeople.
func (s *session) show(value any, forPeople func()) error {
	switch s.format {
	case formatJSON:
		return writeJSON(s.out.w, value)
	case formatYAML:
		return manifest.WriteYAML(s.out.w, value)
	default:
		forPeople()
		return nil
	}
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func documents[T any](items []T) []any {
	all := make([]any, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}
