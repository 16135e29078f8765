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

func (p printer) line(format string, args ...any) {
	fmt.Fprintln(p.w, printable(fmt.Sprintf(format, args...)))
}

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
