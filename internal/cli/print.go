package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/berth/berth/api"
)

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

// span is a piece of text in one tone.
type span struct {
	tone tone
	text string
}

// render takes a span whose text is printable.
func (p printer) render(s span) string {
	if to, ok := p.w.(*stream); ok && to.coloured && s.tone != plain {
		return s.tone.paint(s.text)
	}
	return s.text
}

// spans prints one line in several tones.
func (p printer) spans(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		line.WriteString(p.render(span{s.tone, printable(s.text)}))
	}
	fmt.Fprintln(p.w, line.String())
}

func (p printer) line(format string, args ...any) { p.toned(plain, format, args...) }

func (p printer) toned(t tone, format string, args ...any) {
	p.spans(span{t, fmt.Sprintf(format, args...)})
}

func (p printer) event(e *api.Event) { p.spans(span{eventTone(e), eventText(e)}) }

func (p printer) reasons(reasons []api.Reason) {
	for _, r := range reasons {
		p.line("  %s", r.Message)
	}
}

func (p printer) warn(warnings ...string) {
	for _, warning := range warnings {
		p.spans(span{caution, "warning:"}, span{plain, " " + warning})
	}
}
