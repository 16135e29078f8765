package inspect

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/session"
	"github.com/berth/berth/internal/cli/usage"
)

func eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what changed, when, and why",
		Example: `  berth events --workload web
  berth events --follow --host web-a1
  berth events --after 120 -o json      one line for each revision`,
		Args: usage.Args(0, 0),
	}
	f := filterFlags(cmd, "events")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new events, through any server's loss")
	after := cmd.Flags().Uint64("after", 0, "start after this `revision` (default: the oldest kept)")
	return session.Reading(cmd, func(s *session.Session, _ []string) error {
		if err := f.applyTo(s); err != nil {
			return err
		}
		s.Include(cmd.Flags().Changed("after"), client.After(*after))
		stream := s.Client.Events
		if *follow {
			stream = s.Client.Watch
		}
		for revision, err := range stream(cmd.Context(), s.Options...) {
			if err == nil {
				err = printRevision(s, &revision)
			}
			if err != nil && cmd.Context().Err() == nil {
				return err
			}
		}
		return nil
	})
}

func printRevision(s *session.Session, r *api.Revision) error {
	switch s.Format {
	case render.JSON:
		return s.Out.JSONLine(r)
	case render.YAML:
		s.Out.Line("---")
		return s.Out.YAML(r)
	default:
		origin := render.Faint.Span(fmt.Sprintf("%s  %d  %s  ", render.Timestamp(r.Time), r.Revision, r.Actor))
		for _, e := range r.Events {
			s.Out.Spans(origin, render.EventColor(&e).Span(render.EventText(&e)))
		}
		return nil
	}
}
