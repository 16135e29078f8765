package terminal_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cli/terminal"
)

func TestControlCodesAreEscaped(t *testing.T) {
	if got := terminal.Printable("é\x1b[2J\n\u202e"); got != `é\x1b[2J\n\u202e` {
		t.Errorf("got %q", got)
	}
	var out strings.Builder
	const value = "\"é\u009b\U000e0001\""
	if n, err := io.WriteString(terminal.SafeJSON(&out), value); n != len(value) || err != nil || out.String() != `"é\u009b\udb40\udc01"` {
		t.Errorf("got %q, %d, %v", &out, n, err)
	}
}

func TestAStreamKeepsItsErrorAndAPipeGetsNoColour(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	progress, stop := terminal.StartProgress(writer)
	defer stop()
	stream := terminal.NewStream(writer, progress)
	fmt.Fprint(stream, "lost")
	if !errors.Is(stream.Err(), io.ErrClosedPipe) || stream.Colored() || progress != nil {
		t.Errorf("the error is %v, colour %t and progress %v", stream.Err(), stream.Colored(), progress)
	}
}
