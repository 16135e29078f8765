package operate

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func tokenCommand() *cobra.Command {
	return usage.Group(&cobra.Command{
		Use:     "token COMMAND",
		Short:   "Create, list and revoke tokens",
		Example: "  berth token create deploy --role orchestrator --ttl 720h\n  berth token list\n  berth token revoke deploy",
	}, tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
}

var roles = []api.TokenRole{api.TokenViewer, api.TokenReviewer, api.TokenOperator, api.TokenAgent, api.TokenBridge, api.TokenOrchestrator, api.TokenAdmin}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Create a token, and show its secret this once",
		Long: `Create a token, and show its secret this once.

  viewer        reads everything but tokens and backups
  reviewer      a viewer that may also make dry runs, as 'berth diff' does
  operator      a viewer that may also cordon, drain, move, rebalance and release the brake
  agent         registers a host, and reads that host, its placements and its events
  bridge        a viewer that also reports any host, and writes fixed workloads
  orchestrator  a viewer that also changes workloads and placements
  admin         anything

A viewer, a reviewer or an orchestrator may have a --team. It then writes only that team's workloads,
and reads no other workload's data.

If every admin token is lost, run this on a server with --as-server.`,
		Example: `  berth token create deploy --role orchestrator --ttl 720h
  berth token create ml-ci --role orchestrator --team ml
  berth token create web-1 --role agent --host web-1 --out web-1.token
  berth token create rescue --role admin --as-server /etc/berth/server/server.yaml`,
		Args: usage.Args(1, 1),
	}
	var token api.NewToken
	cmd.Flags().StringVar((*string)(&token.Role), "role", "", render.Alternatives(roles))
	complete.Flag(cmd, "role", complete.OneOf(roles...))
	cmd.Flags().StringVar(&token.Host, "host", "", "the one `host` that an agent's token may speak for (default: any)")
	cmd.Flags().StringVar(&token.Team, "team", "", "the one `team` that the token acts for (default: none, so it is not limited)")
	cmd.Flags().StringVar(&token.TTL, "ttl", "", "`duration` after which it expires, such as 720h (default: never)")
	out := cmd.Flags().String("out", "", "write the secret to this new `file`, which only you can read, and not to stdout")
	return session.Writing(cmd, session.DefaultTimeout, func(s *session.Session, args []string) error {
		token.Name = args[0]
		if token.Role == "" {
			return usage.Errorf(cmd, "--role is needed: %s", render.Alternatives(roles))
		}
		if cmd.Flags().Changed("team") && token.Team == "" { // an unset variable in a script must not widen the token
			return usage.Errorf(cmd, "--team is empty; name a team, or leave it out for a token that is limited to none")
		}
		result, err := createToken(s, token, *out)
		if err != nil {
			return err
		}
		s.ErrOut.Warn(result.Warnings...)
		return s.Show(result, func() { showCreated(s, result, *out) })
	})
}

// createToken opens the file first, so that no token is created whose secret has nowhere to go.
func createToken(s *session.Session, token api.NewToken, path string) (*api.TokenResult, error) {
	if path == "" || s.DryRun {
		return s.Client.CreateToken(s.Cmd.Context(), token, s.Options...)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	result, err := s.Client.CreateToken(s.Cmd.Context(), token, s.Options...)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	_, err = fmt.Fprintln(file, result.Secret)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("the token %s was created, but its secret is lost, so revoke it: %w", token.Name, err)
	}
	result.Secret = ""
	return result, nil
}

func showCreated(s *session.Session, result *api.TokenResult, path string) {
	switch token := &result.Token; {
	case s.DryRun:
		for _, e := range result.Events {
			s.Out.Event(&e)
		}
		s.RemindOfDryRun()
	case path != "":
		s.ErrOut.Line("Created the %s token %s. Its secret is in %s.", token.Role, token.Name, path)
	default:
		s.ErrOut.Line("Created the %s token %s. Its secret is not shown again.", token.Role, token.Name)
		s.Out.Line("%s", result.Secret)
	}
}

func tokenListCommand() *cobra.Command {
	return session.Reading(&cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  berth token list\n  berth token list -o json",
		Args:    usage.Args(0, 0),
	}, func(s *session.Session, _ []string) error {
		tokens, err := s.Client.Tokens(s.Cmd.Context(), s.Options...)
		if err != nil {
			return err
		}
		return s.Show(tokens, func() { s.Out.Tokens(tokens.Items) })
	})
}

func tokenRevokeCommand() *cobra.Command {
	cmd := session.Forcible(&cobra.Command{
		Use:               "revoke NAME",
		Short:             "End a token on every server",
		Example:           "  berth token revoke deploy",
		Args:              usage.Args(1, 1),
		ValidArgsFunction: complete.First(complete.Tokens),
	}, session.DefaultTimeout, func(s *session.Session, args []string) error {
		err := s.ShowResult(s.Client.RevokeToken(s.Cmd.Context(), args[0], s.Options...))
		if errors.Is(err, api.CodeNotFound) {
			return fmt.Errorf("%s; 'berth token list' shows those that there are", err.Error())
		}
		return err
	})
	cmd.Flags().Lookup("force").Usage = "go ahead even if no other admin token is left"
	return cmd
}
