package cli

import (
	"errors"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/logging"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/secret"
)

const (
	exitSuccess  = 0
	exitNegative = 1 // "differs", "does not fit" or "violations"
	exitError    = 2
)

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
	case strings.HasSuffix(problem.Detail, "timed out"):
		return "If that server is running, it may be waiting for a leader: run 'berth status', or allow a longer --timeout."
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
	if errors.Is(err, session.ErrNegative) {
		return exitNegative
	}
	out := render.NewPrinter(cmd.ErrOrStderr())
	if !cmd.HasParent() && strings.HasPrefix(err.Error(), "unknown command") {
		// Cobra's suggestions come as lines of their own.
		printFailure(out, strings.Join(strings.Fields(err.Error()), " "))
		out.Line("Run 'berth --help' to see the commands.")
		return exitError
	}
	printFailure(out, err.Error())
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		out.Reasons(problem.Reasons)
		for _, p := range problem.Stranded {
			out.Line("  %s on %s (placement %d)", render.ReplicaName(&p), p.Host, p.ID)
		}
		if step := nextStep(problem); step != "" {
			out.Line("%s", step)
		}
		if problem.Code == api.CodeNoFit {
			return exitNegative
		}
	}
	return exitError
}

func printFailure(p render.Printer, message string) {
	p.Spans(render.Bad.Span("berth:"), render.Plain.Span(" "+secret.Redact(message)))
}

// reportAsJSON is report for a command whose stderr is a JSON log.
func reportAsJSON(cmd *cobra.Command, err error) int {
	fields := []any{"error", secret.Redact(err.Error())}
	if problem, ok := errors.AsType[*api.Problem](err); ok && nextStep(problem) != "" {
		fields = append(fields, "advice", nextStep(problem))
	}
	logging.NewJSONLogger(cmd.ErrOrStderr(), hclog.Error).Error("exiting", fields...)
	return exitError
}
