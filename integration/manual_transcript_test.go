package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// transcriptStep is one command of a console block, and what the page shows it printing.
type transcriptStep struct{ command, shown string }

func transcriptSteps(transcript string) (steps []transcriptStep) {
	for _, step := range strings.Split("\n"+transcript, "\n$ ")[1:] {
		command, shown, _ := strings.Cut(strings.ReplaceAll(step, "\\\n", ""), "\n")
		steps = append(steps, transcriptStep{command + "\n", shown})
	}
	return steps
}

func replayTranscript(shell *manualShell, transcript string) error {
	if !strings.HasPrefix(transcript, "$ ") {
		return fmt.Errorf("a console block must open with a command:\n%s", transcript)
	}
	steps := transcriptSteps(transcript)
	for i, step := range steps {
		printed, status, err := shell.run(step.command)
		switch statusIsShown := i+1 < len(steps) && steps[i+1].command == "echo $?\n"; {
		case err != nil:
			return err
		case !printedAsShown(printed, step.shown):
			return fmt.Errorf("$ %sprinted:\n%s\nbut the page shows:\n%s", step.command, printed, step.shown)
		case status != 0 && !statusIsShown:
			return fmt.Errorf("$ %sexited %d, which the page does not show:\n%s", step.command, status, printed)
		}
	}
	return nil
}

// differsEachRun is times, random ids, Raft's terms and indexes, and the revisions and ids after a restore.
var differsEachRun = regexp.MustCompile(`\b(\d{4}-\d\d-\d\dT[\d:.]+Z|\d\d:\d\d:\d\d|[0-9a-f]{16}|(term|index) \d+)\b`)

func printedAsShown(printed, shown string) bool {
	steady := func(text string) string { return evenSpacing(differsEachRun.ReplaceAllString(text, "?")) }
	pattern := ""
	for line := range strings.Lines(steady(shown)) {
		if line == "…\n" {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		}
	}
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(printed))
}

// evenSpacing drops indentation, empty lines and the padding of columns.
func evenSpacing(text string) string {
	var even strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			even.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return even.String()
}

func TestManualsOutputMayDifferOnlyWhereItSaysSo(t *testing.T) {
	t.Parallel()
	const printed = "ID  HOST  SINCE\n7   h1    2026-01-02T03:04:05Z\n"
	for shown, want := range map[string]bool{
		"ID HOST SINCE\n7 h1 2030-11-12T13:14:15Z\n": true,
		"ID HOST SINCE\n7 h1 …\n":                    true,
		"…\n7 h1 …\n…\n":                             true,
		"ID HOST SINCE\n8 h1 …\n":                    false,
		"ID HOST …\n":                                false,
		"7 h1 …\n":                                   false,
		"":                                           false,
	} {
		if printedAsShown(printed, shown) != want {
			t.Errorf("a match with %q should be %t", shown, want)
		}
	}
}
