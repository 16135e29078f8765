package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/manifest"
)

// format is the value of --output.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
	formatWide format = "wide"
)

var (
	dataFormats = []format{formatJSON, formatYAML}
	allFormats  = []format{formatJSON, formatYAML, formatWide}
)

// formatValue is a pflag.Value that takes one of some formats.
type formatValue struct {
	chosen  *format
	allowed []format
}

func outputFlag(cmd *cobra.Command, chosen *format, allowed []format) {
	cmd.Flags().VarP(formatValue{chosen, allowed}, "output", "o", alternatives(allowed))
	completeFlag(cmd, "output", oneOf(allowed...))
}

func (v formatValue) String() string { return string(*v.chosen) }
func (formatValue) Type() string     { return "format" }

func (v formatValue) Set(value string) error {
	if *v.chosen = format(value); !slices.Contains(v.allowed, *v.chosen) {
		return errors.New("must be " + alternatives(v.allowed))
	}
	return nil
}

func (f format) isData() bool { return slices.Contains(dataFormats, f) }

// show prints a value as data if that was asked for, and otherwise calls forPeople.
func (s *session) show(value any, forPeople func()) error {
	switch s.format {
	case formatJSON:
		return writeJSON(s.out.w, value)
	case formatYAML:
		if s.shownYAML {
			s.out.line("---")
		}
		s.shownYAML = true
		return manifest.WriteYAML(s.out.w, value)
	default:
		forPeople()
		return nil
	}
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(printableJSON{w})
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

// printableJSON escapes the control codes that JSON lets stand in a string. Each write must be whole runes.
type printableJSON struct{ w io.Writer }

func (p printableJSON) Write(data []byte) (int, error) {
	unprintable := func(r rune) bool { return r > '~' && !unicode.IsGraphic(r) }
	if !bytes.ContainsFunc(data, unprintable) {
		return p.w.Write(data)
	}
	var escaped []byte
	for _, r := range string(data) {
		if !unprintable(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	if _, err := p.w.Write(escaped); err != nil {
		return 0, err
	}
	return len(data), nil
}
