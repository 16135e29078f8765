package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/strictjson"
)

const (
	exitSuccess  = 0
	exitNegative = 1 // "differs", "does not fit" or "violations"
	exitError    = 2
)

// errNegative ends a command that has printed its answer, which was no.
var errNegative = errors.New("the answer is no")

// nextSteps says what to do about a problem, where its detail cannot know the command line.
var nextSteps = map[api.Code]string{
	api.CodeUnreachable:  "Start a server with 'berth server' or 'berth dev', or name yours with --server or BERTH_SERVER.",
	api.CodeNoQuorum:     "Run 'berth status' to see which servers are down. Reads work without a leader if you add --stale.",
	api.CodeUnknown:      "Run 'berth status', and check whether the change was made before you repeat it.",
	api.CodeWouldStrand:  "Nothing was changed. Add --force to go ahead and leave them pending.",
	api.CodeUnauthorized: "Give a token with --token-file, BERTH_TOKEN_FILE or BERTH_TOKEN. 'berth token create' makes one.",
	api.CodeLastAdmin:    "Nothing was changed. After --force, only a server's certificate gets you in: see --as-server.",
	api.CodeNotFound:     "Run 'berth get hosts', 'berth get workloads' or 'berth get placements' to see what there is.",
}

func nextStep(problem *api.Problem) string {
	switch {
	case problem.Code != api.CodeUnreachable:
	case strings.Contains(problem.Detail, "HTTP response to HTTPS client"):
		return "That server has no TLS. Leave out --ca-file and BERTH_CA_FILE, or write its address with http://."
	case strings.Contains(problem.Detail, "tls: "), strings.Contains(problem.Detail, "speaks TLS"):
		return "Give the cluster's CA with --ca-file or BERTH_CA_FILE, and an address that is in the server's certificate."
	}
	return nextSteps[problem.Code]
}

// report prints what went wrong, and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitSuccess
	}
	if errors.Is(err, errNegative) {
		return exitNegative
	}
	out := printer{cmd.ErrOrStderr()}
	if !cmd.HasParent() && strings.HasPrefix(err.Error(), "unknown command") {
		// Cobra's suggestions come as lines of their own.
		out.line("berth: %s", strings.Join(strings.Fields(err.Error()), " "))
		out.line("Run 'berth --help' to see the commands.")
		return exitError
	}
	out.line("berth: %s", secret.Redact(err.Error()))
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		out.reasons(problem.Reasons)
		for _, p := range problem.Stranded {
			out.line("  %s on %s (placement %d)", replicaName(&p), p.Host, p.ID)
		}
		if step := nextStep(problem); step != "" {
			out.line("%s", step)
		}
		if problem.Code == api.CodeNoFit {
			return exitNegative
		}
	}
	return exitError
}

func usageError(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; see '%s --help'", fmt.Sprintf(format, args...), cmd.CommandPath())
}

// many is the most of a command that takes any number of arguments.
const many = 1 << 20

func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch usage := strings.TrimSuffix(cmd.UseLine(), " [flags]"); {
		case len(args) < least:
			return usageError(cmd, "too few arguments: the form is '%s'", usage)
		case len(args) > most:
			return usageError(cmd, "unexpected argument %q: the form is '%s'", args[most], usage)
		}
		return nil
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if unknown.GetSpecifiedName() == "token" {
			return fmt.Errorf("there is no --token, since other users can see a command line; use --token-file or %s", tokenVariable)
		}
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		if hint := strictjson.Suggest("--"+unknown.GetSpecifiedName(), known); strings.HasSuffix(hint, "?") {
			return fmt.Errorf("%w%s", err, hint)
		}
	}
	return usageError(cmd, "%v", err)
}
