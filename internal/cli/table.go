package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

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

// narrow keeps the first n cells, unless the table is wide.
func narrow(wide bool, n int, cells ...string) []string {
	if wide {
		return cells
	}
	return cells[:n]
}
