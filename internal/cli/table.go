package cli

import (
	"bufio"
	"strings"
	"unicode/utf8"
)

const columnGap = 2

// table lines its cells up in columns. It does without text/tabwriter, which counts colour codes as text.
type table struct {
	printer printer
	indent  string
	rows    []row
	widths  []int
}

type row []span

func (p printer) table(indent string, headings ...string) *table {
	t := &table{printer: p, indent: indent}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

func (t *table) row(cells ...string) row {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	r := make(row, len(cells))
	for i, cell := range cells {
		r[i].text = printable(cell)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(r[i].text))
	}
	t.rows = append(t.rows, r)
	return r
}

// paint gives the cell in a column a tone.
func (r row) paint(column int, t tone) row {
	if column < len(r) {
		r[column].tone = t
	}
	return r
}

// field adds a name and its values, one to a line, and nothing if there are none.
func (t *table) field(name string, values ...string) {
	name += ":"
	for _, value := range values {
		if value != "" {
			t.row(name, value)
			name = ""
		}
	}
}

func (t *table) tonedField(name string, tone tone, value string) {
	t.row(name+":", value).paint(1, tone)
}

func (t *table) end() {
	out := bufio.NewWriter(t.printer.w)
	for _, r := range t.rows {
		line := t.indent
		for i, cell := range r {
			if line += t.printer.render(cell); i < len(r)-1 {
				line += strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell.text)+columnGap)
			}
		}
		_, _ = out.WriteString(line + "\n")
	}
	_ = out.Flush() // the stream keeps the error
}

// narrow keeps the first n cells, unless the table is wide.
func narrow(wide bool, n int, cells ...string) []string {
	if wide {
		return cells
	}
	return cells[:n]
}
