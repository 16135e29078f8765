package render

import (
	"encoding/json"
	"slices"

	"github.com/berth/berth/internal/cli/terminal"
	"github.com/berth/berth/internal/manifest"
)

// Format is the value of --output.
type Format string

// The formats. The zero Format is the usual text for people.
const (
	JSON Format = "json"
	YAML Format = "yaml"
	Wide Format = "wide"
)

// The formats that a command may accept.
var (
	DataFormats = []Format{JSON, YAML}
	AllFormats  = []Format{JSON, YAML, Wide}
)

// IsData reports whether the format is one for programs.
func (f Format) IsData() bool { return slices.Contains(DataFormats, f) }

// Documents turns a list into the arguments of [Printer.YAML].
func Documents[T any](items []T) []any {
	all := make([]any, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

// JSON prints a value as indented JSON.
func (p Printer) JSON(value any) error {
	encoder := json.NewEncoder(terminal.SafeJSON(p.w))
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// JSONLine prints a value as one line of JSON, for a stream.
func (p Printer) JSONLine(value any) error {
	return json.NewEncoder(terminal.SafeJSON(p.w)).Encode(value)
}

// YAML prints each value as a YAML document.
func (p Printer) YAML(values ...any) error { return manifest.WriteYAML(p.w, values...) }
