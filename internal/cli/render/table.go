package render

import (
	"bufio"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/cli/terminal"
)

const columnGap = 2

// Table lines its cells up in columns. It does without text/tabwriter, which counts colour codes as text.
type Table struct {
	printer Printer
	indent  string
	rows    []Row
	widths  []int
}

// Row is one line of a Table.
type Row []Span

// Table starts a table, with or without headings. Nothing is printed until End.
func (p Printer) Table(indent string, headings ...string) *Table {
	t := &Table{printer: p, indent: indent}
	if len(headings) > 0 {
		t.Row(headings...)
	}
	return t
}

// Row adds a line of cells.
func (t *Table) Row(cells ...string) Row {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	r := make(Row, len(cells))
	for i, cell := range cells {
		r[i].text = terminal.Printable(cell)
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(r[i].text))
	}
	t.rows = append(t.rows, r)
	return r
}

// Paint colours the cell in a column.
func (r Row) Paint(column int, c Color) Row {
	if column < len(r) {
		r[column].color = c
	}
	return r
}

// Field adds a name and its values, one to a line, and nothing if there are none.
func (t *Table) Field(name string, values ...string) {
	name += ":"
	for _, value := range values {
		if value != "" {
			t.Row(name, value)
			name = ""
		}
	}
}

// ColoredField adds a name and one value in a colour.
func (t *Table) ColoredField(name string, c Color, value string) {
	t.Row(name+":", value).Paint(1, c)
}

// End prints the table.
func (t *Table) End() {
	out := bufio.NewWriter(t.printer.w)
	for _, r := range t.rows {
		line := t.indent
		for i, cell := range r {
			line += t.printer.paint(cell)
			if i < len(r)-1 {
				line += strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell.text)+columnGap)
			}
		}
		_, _ = out.WriteString(line + "\n")
	}
	_ = out.Flush() // the stream keeps the error
}
