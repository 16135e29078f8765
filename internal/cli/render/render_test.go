package render_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/render"
)

func TestATableLinesUpEscapedText(t *testing.T) {
	var out strings.Builder
	table := render.NewPrinter(&out).Table("  ", "NAME", "STATE")
	table.Row("a\x1b[2J", "ready").Paint(1, render.Good)
	table.Row("é", "")
	table.End()
	if want := "  NAME      STATE\n  a\\x1b[2J  ready\n  é\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestEventText(t *testing.T) {
	web := &api.Placement{ID: 7, Workload: "web", Host: "h2"}
	for want, e := range map[string]api.Event{
		"web/0 placed on h2 (id 7)":                               {Type: api.EventPlaced, Placement: web, Reason: api.CauseRequested},
		"web/0 moved from h1 to h2 (id 7, was 4): drained":        {Type: api.EventMoved, Placement: web, From: &api.Placement{ID: 4, Host: "h1"}, Reason: api.CauseDrained},
		"web/0 removed from h2 (id 7): preempted, for urgent":     {Type: api.EventRemoved, Placement: web, Reason: "preempted", Message: "for urgent"},
		"teleported web/0 on h2 (id 7)":                           {Type: "teleported", Placement: web},
		"rolled-back web: too slow":                               {Type: "rolled-back", Workload: &api.Workload{Name: "web"}, Message: "too slow"},
		"pool-changed":                                            {Type: "pool-changed"},
		"team ml set, with quota: cpu=8,gpu=2 and maxReplicas: 0": {Type: api.EventTeamChanged, Team: &api.Team{Name: "ml", Quota: api.Resources{"gpu": "2", "cpu": "8"}, MaxReplicas: new(0)}},
		"team ml set, with no quota":                              {Type: api.EventTeamChanged, Team: &api.Team{Name: "ml"}},
		"team ml deleted":                                         {Type: api.EventTeamDeleted, Team: &api.Team{Name: "ml"}},
		"host h1 is held for big":                                 {Type: api.EventHostChanged, Host: &api.Host{Name: "h1", Status: &api.HostStatus{HeldFor: "big"}}, Reason: api.CauseHeld},
		"host h1 is no longer held":                               {Type: api.EventHostChanged, Host: &api.Host{Name: "h1", Status: &api.HostStatus{}}, Reason: api.CauseHeld},
		"token ci created, with the role viewer in the team ml":   {Type: api.EventTokenCreated, Token: &api.Token{Name: "ci", Role: api.TokenViewer, Team: "ml"}},
	} {
		if got := render.EventText(&e); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnEventWithoutItsObjectIsPrintedByType(t *testing.T) {
	for _, eventType := range []api.EventType{
		api.EventPlaced, api.EventMoved, api.EventRemoved, api.EventPlacementChanged, api.EventHostChanged, api.EventHostDeleted,
		api.EventWorkloadChanged, api.EventWorkloadDeleted, api.EventTokenCreated, api.EventTokenRevoked, api.EventTeamChanged, api.EventTeamDeleted,
	} {
		var out strings.Builder
		render.NewPrinter(&out).Event(&api.Event{Type: eventType, Message: "why"})
		if out.String() != string(eventType)+": why\n" {
			t.Errorf("got %q", &out)
		}
	}
}

func TestOnlyAPreemptionThatStillMattersIsTold(t *testing.T) {
	move := func(kind api.EventType, cause api.Cause, id uint64) api.Move {
		return api.Move{Event: api.Event{Type: kind, Reason: cause, Placement: &api.Placement{ID: id, Workload: "batch"}, Message: "urgent took its room on h1"}}
	}
	removed, moved := move(api.EventRemoved, api.CausePreempted, 1), move(api.EventMoved, api.CausePreempted, 2)
	pending, placed := &api.WorkloadStatus{Pending: 1}, &api.WorkloadStatus{Placed: 1, Placements: []api.Placement{{ID: 2}}}
	for name, c := range map[string]struct {
		status *api.WorkloadStatus
		moves  []api.Move
		told   bool
	}{
		"left pending":                   {pending, []api.Move{removed}, true},
		"moved elsewhere":                {placed, []api.Move{moved}, true},
		"placed again since":             {placed, []api.Move{removed}, false},
		"scaled down since":              {&api.WorkloadStatus{}, []api.Move{removed}, false},
		"pending for a later reason":     {pending, []api.Move{moved, move(api.EventRemoved, api.CauseRuleBroken, 2)}, false},
		"an event that has no placement": {pending, []api.Move{{Event: api.Event{Reason: api.CausePreempted}}}, false},
	} {
		var want []string
		if c.told {
			want = []string{"batch/0 was preempted at 0001-01-01T00:00:00Z: urgent took its room on h1"}
		}
		if got := render.PreemptionLines(&api.Workload{Status: c.status}, c.moves); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestALongListIsCutToALine(t *testing.T) {
	hosts := strings.Split("abcdefghijkl", "")
	if cut, all := render.Some(hosts, false), render.Some(hosts, true); !strings.HasSuffix(cut, "i, j, and 2 more") || !strings.HasSuffix(all, "k, l") {
		t.Errorf("got %q and %q", cut, all)
	}
}
