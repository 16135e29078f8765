package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/manifest"
)

func eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what changed, when, and why",
		Example: `  berth events --workload web
  berth events --follow --host web-a1
  berth events --after 120 -o json      one line for each revision`,
		Args: arguments(0, 0),
	}
	f := filterFlags(cmd, "events")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new events, through any server's loss")
	after := cmd.Flags().Uint64("after", 0, "start after this `revision` (default: the oldest kept)")
	return reading(cmd, func(s *session, _ []string) error {
		f.applyTo(s)
		s.include(cmd.Flags().Changed("after"), client.After(*after))
		stream := s.client.Events
		if *follow {
			stream = s.client.Watch
		}
		for revision, err := range stream(cmd.Context(), s.options...) {
			if err == nil {
				err = s.printRevision(&revision)
			}
			if err != nil && cmd.Context().Err() == nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) printRevision(r *api.Revision) error {
	switch s.format {
	case formatJSON:
		return json.NewEncoder(printableJSON{s.out.w}).Encode(r)
	case formatYAML:
		s.out.line("---")
		return manifest.WriteYAML(s.out.w, r)
	default:
		origin := span{faint, fmt.Sprintf("%s  %d  %s  ", timestamp(r.Time), r.Revision, r.Actor)}
		for _, e := range r.Events {
			s.out.spans(origin, span{eventTone(&e), eventText(&e)})
		}
		return nil
	}
}
