package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes whatever could move the cursor, change colours or reorder a line.
func Printable(text string) string {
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
