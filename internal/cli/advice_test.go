package cli

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/usage"
)

var (
	flagName = regexp.MustCompile(`(?:^|[\s("'])--([a-z][a-z-]*)`)
	// quotedCommand matches a command in a message, and an example in a help text.
	quotedCommand = regexp.MustCompile(`(?m)'berth ([^']+)'|^  berth (.+)$`)
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	cmd.InitDefaultHelpFlag()
	commands := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		commands = append(commands, allCommands(child)...)
	}
	return commands
}

// mistakesIn checks the commands that a text quotes, and that one of the commands which may print it has
// each flag that it names.
func mistakesIn(text string, root *cobra.Command, printers []*cobra.Command) (mistakes []string) {
	checkFlags := func(text string, commands ...*cobra.Command) {
		for _, match := range flagName.FindAllStringSubmatch(text, -1) {
			if !slices.ContainsFunc(commands, func(cmd *cobra.Command) bool { return cmd.Flag(match[1]) != nil }) {
				mistakes = append(mistakes, fmt.Sprintf("'%s' has no --%s", commands[0].CommandPath(), match[1]))
			}
		}
	}
	for _, match := range quotedCommand.FindAllStringSubmatch(text, -1) {
		line, _, _ := strings.Cut(match[1]+match[2], "|")
		cmd, rest, err := root.Find(strings.Fields(line))
		if err != nil || cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
			mistakes = append(mistakes, "there is no 'berth "+line+"'")
			continue
		}
		checkFlags(line, cmd)
	}
	checkFlags(quotedCommand.ReplaceAllString(text, ""), printers...)
	return mistakes
}

// goStrings returns the string literals in a Go file.
func goStrings(t *testing.T, path string) (texts []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // the parser has checked it
			texts = append(texts, text)
		}
	}
	return texts
}

func TestAdviceNamesOnlyWhatTheFailedCommandHas(t *testing.T) {
	problems := []*api.Problem{{Code: api.CodeNotFound, Detail: `there is no route "/v1/x"`}}
	for _, detail := range []string{"timed out", "HTTP response to HTTPS client", "tls: bad certificate"} {
		problems = append(problems, &api.Problem{Code: api.CodeUnreachable, Detail: detail})
	}
	for _, code := range goStrings(t, "../../api/problem.go") {
		problems = append(problems, &api.Problem{Code: api.Code(code)})
	}
	root := newRoot()
	for _, cmd := range allCommands(root) {
		failures := []error{usage.ExplainFlagError(cmd, cmd.Flags().Parse([]string{"--token"}))}
		for _, problem := range problems {
			failures = append(failures, problem)
		}
		for _, failure := range failures {
			var stderr strings.Builder
			cmd.SetErr(&stderr)
			report(cmd, failure)
			text := strings.NewReplacer("no --token,", "", "flag: --token", "").Replace(stderr.String())
			for _, mistake := range mistakesIn(text, root, []*cobra.Command{cmd}) {
				t.Errorf("%s, in: %s", mistake, &stderr)
			}
		}
	}
}

// printersOf returns the commands that may print a source file's messages: all, unless its folder says more.
func printersOf(path string, commands []*cobra.Command) []*cobra.Command {
	only := func(keep func(*cobra.Command) bool) []*cobra.Command {
		return slices.DeleteFunc(slices.Clone(commands), func(cmd *cobra.Command) bool { return !keep(cmd) })
	}
	topOf := func(cmd *cobra.Command) *cobra.Command {
		for cmd.HasParent() && cmd.Parent().HasParent() {
			cmd = cmd.Parent()
		}
		return cmd
	}
	for dir, name := range map[string]string{"internal/agent/": "agent", "internal/dev/": "dev", "internal/setup/": "init", "server/": "server"} {
		if strings.HasPrefix(path, dir) {
			return only(func(cmd *cobra.Command) bool { return topOf(cmd).Name() == name })
		}
	}
	if rest, ok := strings.CutPrefix(path, "internal/cli/command/"); ok {
		group, file, _ := strings.Cut(rest, "/")
		if named := only(func(cmd *cobra.Command) bool { return topOf(cmd).Name()+".go" == file }); len(named) > 0 {
			return named
		}
		return only(func(cmd *cobra.Command) bool { return strings.EqualFold(topOf(cmd).GroupID, group) })
	}
	return commands
}

// These name flags that are not those of the command that prints them, and say so.
var aboutOtherCommands = []string{
	"ansible-inventory --list", "there is no --token", "'berth apply' refuses to strand replicas",
	"Settings for 'berth server", "One started with --join", "and start them with --join",
}

func TestMessagesNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	root := newRoot()
	commands, checked := allCommands(root), 0
	for _, dir := range []string{"client", "deploy", "fsm", "internal", "server"} {
		err := fs.WalkDir(os.DirFS("../.."), dir, func(path string, _ fs.DirEntry, err error) error {
			var texts []string
			switch {
			case err != nil:
				return err
			case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
				texts = goStrings(t, "../../"+path)
			case path == "deploy/alerts.yaml":
				content, err := os.ReadFile("../../" + path)
				if err != nil {
					return err
				}
				texts = quotedCommand.FindAllString(string(content), -1)
			}
			for _, text := range texts {
				isMessage := strings.Contains(text, " ")
				if !isMessage || slices.ContainsFunc(aboutOtherCommands, func(part string) bool { return strings.Contains(text, part) }) {
					continue
				}
				checked++
				for _, mistake := range mistakesIn(text, root, printersOf(path, commands)) {
					t.Errorf("%s: %s, in %q", path, mistake, text)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	wrong := "Run 'berth peer drop' or 'berth audit --stale', or add --nothing."
	if found := mistakesIn(wrong, root, commands); len(found) != 3 || checked < 500 {
		t.Errorf("checked %d messages, and in a wrong one found %q", checked, found)
	}
}
