package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/berth/berth/api"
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
func (*format) Type() string     { return "format" }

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

// printer writes for people. Everything passes through printable, so users' text stays text.
type printer struct{ w io.Writer }

// printable escapes whatever could move the cursor, change colours or reorder a line.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

func (p printer) line(format string, args ...any) {
	fmt.Fprintln(p.w, printable(fmt.Sprintf(format, args...)))
}

// table lines its cells up in columns.
type table struct {
	writer *tabwriter.Writer
	indent string
}

func (p printer) table(indent string, headings ...string) table {
	t := table{tabwriter.NewWriter(p.w, 0, 0, 2, ' ', 0), indent}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

func (t table) row(cells ...string) {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = printable(cell)
	}
	fmt.Fprintln(t.writer, t.indent+strings.Join(shown, "\t"))
}

// field prints a name and its values, one to a line, and nothing if there are none.
func (t table) field(name string, values ...string) {
	name += ":"
	for _, value := range values {
		if value != "" {
			t.row(name, value)
			name = ""
		}
	}
}

func (t table) end() { _ = t.writer.Flush() } // as with Println, a closed output is not worth a message

func (p printer) reasons(reasons []api.Reason) {
	for _, r := range reasons {
		p.line("  %s", r.Message)
	}
}

func (p printer) warnings(warnings []string) {
	for _, warning := range warnings {
		p.line("warning: %s", warning)
	}
}

func pairs[V any](m map[string]V) []string {
	var written []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		written = append(written, fmt.Sprintf("%s=%v", key, m[key]))
	}
	return written
}

func commaList[T ~string](items []T) string {
	if len(items) == 0 {
		return "-"
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ",")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func replicaName(p *api.Placement) string { return p.Workload + "/" + strconv.Itoa(p.Replica) }
