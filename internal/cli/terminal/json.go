package terminal

import (
	"bytes"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// SafeJSON returns a writer of JSON that escapes the control codes which JSON allows in a string, so that
// they cannot reach a terminal. Each write must hold whole runes.
func SafeJSON(w io.Writer) io.Writer { return safeJSON{w} }

type safeJSON struct{ w io.Writer }

func (p safeJSON) Write(data []byte) (int, error) {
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
