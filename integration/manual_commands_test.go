package integration

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// commandTree is a command's flags and subcommands, as its help lists them.
type commandTree struct {
	flags       []string
	subcommands map[string]*commandTree
}

func readCommandTree(t *testing.T, command ...string) *commandTree {
	help := string(must(exec.CommandContext(t.Context(), binary, append(command, "--help")...).Output())(t))
	tree := &commandTree{subcommands: map[string]*commandTree{}}
	for _, flag := range flagInHelp.FindAllStringSubmatch(help, -1) {
		tree.flags = append(tree.flags, flag[1:]...)
	}
	if _, list, found := strings.Cut(help, " [command]\n"); found {
		for _, subcommand := range subcommandInHelp.FindAllStringSubmatch(list, -1) {
			tree.subcommands[subcommand[1]] = readCommandTree(t, slices.Concat(command, subcommand[1:])...)
		}
	}
	return tree
}

func (c *commandTree) hasFlagAnywhere(flag string) bool {
	for _, subcommand := range c.subcommands {
		if subcommand.hasFlagAnywhere(flag) {
			return true
		}
	}
	return slices.Contains(c.flags, flag)
}

var (
	flagInHelp       = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	subcommandInHelp = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)

	// berthCall finds berth where a shell expects a command, and takes its arguments.
	berthCall  = regexp.MustCompile(`(?m)(?:^|[|;&($]|\b(?:sudo|until|do|\w+=\S+) ) *(?:bin/)?berth ([^|;&#)\n]*)`)
	quotedText = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	plainWord  = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagName   = regexp.MustCompile(`^--?[a-z][\w-]*`)
)

// unknownWord returns the first subcommand or flag that berth does not have, if any.
func (c *commandTree) unknownWord(arguments []string) string {
	for ; len(arguments) > 0 && len(c.subcommands) > 0 && plainWord.MatchString(arguments[0]); arguments = arguments[1:] {
		if c = c.subcommands[arguments[0]]; c == nil {
			return arguments[0]
		}
	}
	for _, argument := range arguments {
		if flag := flagName.FindString(argument); flag != "" && !c.hasFlagAnywhere(flag) {
			return flag
		}
	}
	return ""
}

// bridgeFlags reads berth-kube's flags from its source, since building it would cost this module's tests half a minute.
func bridgeFlags(t *testing.T) (flags []string) {
	source := must(os.ReadFile("../kube/cmd/berth-kube/options.go"))(t)
	for _, flag := range regexp.MustCompile(`Var\(&[\w.]+, "([\w-]+)"`).FindAllSubmatch(source, -1) {
		flags = append(flags, "--"+string(flag[1]))
	}
	return flags
}

func TestManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	berth, ofBridge := readCommandTree(t), bridgeFlags(t)
	for _, page := range readManual(t) {
		code := slices.Clone(page.codeSpans)
		for _, block := range page.blocks {
			code = append(code, strings.ReplaceAll(block.text, "\\\n", ""))
		}
		for _, call := range berthCall.FindAllStringSubmatch(quotedText.ReplaceAllString(strings.Join(code, "\n"), "TEXT"), -1) {
			if word := berth.unknownWord(strings.Fields(call[1])); word != "" {
				t.Errorf("%s: there is no %s in 'berth %s'", page.path, word, call[1])
			}
		}
		for _, span := range page.codeSpans {
			if flag := flagName.FindString(span); strings.HasPrefix(flag, "--") && !berth.hasFlagAnywhere(flag) && !slices.Contains(ofBridge, flag) {
				t.Errorf("%s: no command has the flag %s", page.path, flag)
			}
		}
	}
}
