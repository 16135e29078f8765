package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
)

// maxHostsShown keeps the answer to a screen. Beyond it the hosts are shown only with -o wide.
const maxHostsShown = 20

// account is all that Berth can say about where a workload is and is not.
type account struct {
	Workload *api.Workload `json:"workload"`
	Hosts    []api.Verdict `json:"hosts"`
	Moves    []api.Move    `json:"moves"`
	Brake    bool          `json:"brake"`
}

func whyCommand() *cobra.Command {
	return reading(&cobra.Command{
		Use:               "why WORKLOAD",
		Short:             "Say why a workload's replicas are pending, and why they moved",
		Example:           "  berth why web\n  berth why web -o wide      every host, with each rule it fails or how it ranks",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFirst(workloadNames),
	}, func(s *session, args []string) error {
		ctx, name := s.cmd.Context(), args[0]
		w, err := s.client.Workload(ctx, name, s.options...)
		if err != nil {
			return err
		}
		explanation, err := s.client.Explain(ctx, name, s.options...)
		if err != nil {
			return err
		}
		history, err := s.client.History(ctx, name, s.options...)
		if err != nil {
			return err
		}
		status, err := s.client.Status(ctx)
		if err != nil {
			return err
		}
		a := account{w, explanation.Hosts, history.Items, status.Brake}
		return s.show(a, func() { s.out.account(a, s.format == formatWide) })
	})
}

func (p printer) account(a account, wide bool) {
	w := a.Workload
	p.standing(w)
	for _, placement := range w.Status.Placements {
		switch placement.State {
		case api.PlacementUnreachable:
			p.toned(bad, "%s stays on %s, which is lost: %s", replicaName(&placement), placement.Host, whyItStays(w))
		case api.PlacementStarting:
			p.line("%s is starting on %s (id %d), and has %s from %s to be reported ready", replicaName(&placement), placement.Host, placement.ID, w.Handover, timestamp(placement.Since))
		}
	}
	if held := a.heldByBrake(); held > 0 {
		p.toned(caution, "It has %s on silent hosts.", count(held, "replica"))
		p.brakeIsOn()
	} else if a.Brake && slices.ContainsFunc(w.Status.Reasons, func(r api.Reason) bool { return r.Code == api.ObstacleNotReady }) {
		p.brakeIsOn()
	}
	for _, backoff := range backoffs(w) {
		p.line("It is backed off %s.", backoff)
	}
	stuck := len(w.Status.Reasons) > 0 || w.Status.Unreachable > 0
	switch {
	case len(a.Hosts) == 0:
	case wide || stuck && len(a.Hosts) <= maxHostsShown:
		p.line("")
		p.line("One more replica, host by host:")
		p.verdicts(a.Hosts)
	case stuck:
		p.line("Add -o wide to see every rule that each host fails.")
	}
	if p.line(""); len(a.Moves) == 0 {
		p.line("No replica has moved.")
		return
	}
	p.line("Moves, oldest first:")
	t := p.table("  ")
	for _, m := range a.Moves {
		t.row(timestamp(m.Time), "revision "+number(m.Revision), "by "+m.Actor, eventText(&m.Event)).paint(3, eventTone(&m.Event))
	}
	t.end()
}

// heldByBrake counts the placements on hosts that are silent, and that the brake keeps from being lost.
func (a *account) heldByBrake() (held int) {
	if !a.Brake {
		return 0
	}
	silent := map[string]bool{}
	for _, v := range a.Hosts {
		silent[v.Host] = slices.ContainsFunc(v.Failures, func(f api.Failure) bool { return f.Code == api.ObstacleNotReady })
	}
	for _, p := range a.Workload.Status.Placements {
		if silent[p.Host] && p.State != api.PlacementUnreachable {
			held++
		}
	}
	return held
}

func whyItStays(w *api.Workload) string {
	switch {
	case w.PerHost:
		return "per-host replicas never move"
	case w.MoveAfter == "never":
		return "moveAfter is never"
	case w.MoveAfter != "":
		return "it moves " + w.MoveAfter + " after the loss, if another host can take it"
	default:
		return "no other host can take it"
	}
}

func (p printer) verdicts(verdicts []api.Verdict) {
	for _, v := range verdicts {
		if v.Fits {
			spread := ""
			if len(v.Score.Spread) > 0 {
				spread = fmt.Sprintf(" %v in its domains,", v.Score.Spread)
			}
			p.toned(good, "  %s fits, rank %d: soft weight missed %d,%s %d on the host, load %d%%",
				v.Host, v.Rank, v.Score.SoftMissed, spread, v.Score.Replicas, v.Score.Load/10_000)
		}
		for _, f := range v.Failures {
			p.line("  %s", f.Message)
		}
	}
}
