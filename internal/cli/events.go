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
		return json.NewEncoder(s.out.w).Encode(r)
	case formatYAML:
		s.out.line("---")
		return manifest.WriteYAML(s.out.w, r)
	default:
		for i := range r.Events {
			s.out.line("%s  %d  %s  %s", timestamp(r.Time), r.Revision, r.Actor, eventText(&r.Events[i]))
		}
		return nil
	}
}

// eventText says what happened and why, leaving out the reason that is usual for its type.
func eventText(e *api.Event) string {
	text := whatHappened(e)
	switch {
	case e.Type == api.EventWorkloadChanged && e.Message != "":
		return "workload " + e.Workload.Name + ": " + e.Message
	case e.Reason == api.CauseRequested && e.Message == "":
		return text
	case e.Reason == api.CauseRequested:
		return text + ": " + e.Message
	case e.Message == "":
		return text + ": " + string(e.Reason)
	}
	return fmt.Sprintf("%s: %s, %s", text, e.Reason, e.Message)
}

func whatHappened(e *api.Event) string {
	p := e.Placement
	switch e.Type {
	case api.EventPlaced:
		if p.State == api.PlacementStarting {
			return fmt.Sprintf("%s is starting on %s (id %d)", replicaName(p), p.Host, p.ID)
		}
		return fmt.Sprintf("%s placed on %s (id %d)", replicaName(p), p.Host, p.ID)
	case api.EventMoved:
		return fmt.Sprintf("%s moved from %s to %s (id %d, was %d)", replicaName(p), e.From.Host, p.Host, p.ID, e.From.ID)
	case api.EventRemoved:
		return fmt.Sprintf("%s removed from %s (id %d)", replicaName(p), p.Host, p.ID)
	case api.EventPlacementChanged:
		return fmt.Sprintf("%s on %s is %s (id %d)", replicaName(p), p.Host, p.State, p.ID)
	case api.EventHostChanged:
		return fmt.Sprintf("host %s is %s", e.Host.Name, hostState(e.Host))
	case api.EventHostDeleted:
		return fmt.Sprintf("host %s deleted", e.Host.Name)
	case api.EventWorkloadChanged:
		return fmt.Sprintf("workload %s set, with replicas: %s", e.Workload.Name, replicas(e.Workload))
	case api.EventWorkloadDeleted:
		return fmt.Sprintf("workload %s deleted", e.Workload.Name)
	case api.EventTokenCreated:
		return fmt.Sprintf("token %s created, with the role %s", e.Token.Name, e.Token.Role)
	case api.EventTokenRevoked:
		return fmt.Sprintf("token %s revoked", e.Token.Name)
	}
	return string(e.Type)
}
