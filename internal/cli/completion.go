package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// maxCompletions is more than anyone would page through.
const maxCompletions = 500

// candidate is a word that a shell may offer.
type candidate struct{ word, description string }

// source lists the words that may stand in some place. It may use what has been typed of one to list fewer.
type source func(cmd *cobra.Command, typed string) []candidate

// addCompletion is called once the root has all its commands. A flag is completed by the word that its
// help has for its value, so that one which takes a `host` or a `file` needs nothing more.
func addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	if shells, _, err := root.Find([]string{"completion"}); err == nil {
		commandGroup(shells) // or an unknown shell's script would be the help
	}
	completeByPlaceholder(root)
}

func completeByPlaceholder(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		switch placeholder, _ := pflag.UnquoteUsage(f); placeholder {
		case "file", "path":
			register(cmd, f.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
		case "directory":
			register(cmd, f.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
		case "host":
			completeFlag(cmd, f.Name, hostNames)
		case "workload":
			completeFlag(cmd, f.Name, workloadNames)
		}
	})
	for _, child := range cmd.Commands() {
		completeByPlaceholder(child)
	}
}

func register(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag does not exist, or is completed already
	}
}

func completeFlag(cmd *cobra.Command, flag string, from source) {
	register(cmd, flag, func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return offer(from(cmd, typed), nil, typed)
	})
}

// completeEach completes any number of arguments, and offers none twice.
func completeEach(from source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return offer(from(cmd, typed), args, typed)
	}
}

func completeFirst(from source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(from(cmd, typed), nil, typed)
	}
}

func completeFile(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// completeKind completes a kind, with an ending for the plural, and then names of that kind.
func completeKind(ending string, names func(source) cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			var words []candidate
			for _, k := range kinds {
				words = append(words, candidate{word: string(k) + ending})
			}
			return offer(words, nil, typed)
		}
		k, err := parseKind(args[0])
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		from := map[kind]source{hostKind: hostNames, workloadKind: workloadNames, placementKind: placementNames}[k]
		return names(from)(cmd, args[1:], typed)
	}
}

func oneOf[T ~string](words ...T) source {
	return func(*cobra.Command, string) (candidates []candidate) {
		for _, word := range words {
			candidates = append(candidates, candidate{word: string(word)})
		}
		return candidates
	}
}

// shellWord matches every name that Berth allows, and nothing that a shell would expand.
var shellWord = regexp.MustCompile(`^[\w./-]+$`)

func offer(candidates []candidate, given []string, typed string) (offered []cobra.Completion, _ cobra.ShellCompDirective) {
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
		return !strings.HasPrefix(c.word, typed) || slices.Contains(given, c.word) || !shellWord.MatchString(c.word)
	})
	slices.SortFunc(candidates, func(a, b candidate) int { return strings.Compare(a.word, b.word) })
	candidates = slices.CompactFunc(candidates, func(a, b candidate) bool { return a.word == b.word })
	if len(candidates) > maxCompletions {
		// A shell types out what all the words begin with. Keeping the last keeps that true of those left out.
		candidates = slices.Delete(candidates, maxCompletions-1, len(candidates)-1)
	}
	for _, c := range candidates {
		offered = append(offered, cobra.CompletionWithDesc(c.word, printable(c.description)))
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}
