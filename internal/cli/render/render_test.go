package render_test

import (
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
		"web/0 placed on h2 (id 7)":                           {Type: api.EventPlaced, Placement: web, Reason: api.CauseRequested},
		"web/0 moved from h1 to h2 (id 7, was 4): drained":    {Type: api.EventMoved, Placement: web, From: &api.Placement{ID: 4, Host: "h1"}, Reason: api.CauseDrained},
		"web/0 removed from h2 (id 7): preempted, for urgent": {Type: api.EventRemoved, Placement: web, Reason: "preempted", Message: "for urgent"},
		"teleported web/0 on h2 (id 7)":                       {Type: "teleported", Placement: web},
		"rolled-back web: too slow":                           {Type: "rolled-back", Workload: &api.Workload{Name: "web"}, Message: "too slow"},
		"team-changed":                                        {Type: "team-changed"},
	} {
		if got := render.EventText(&e); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnEventWithoutItsObjectIsPrintedByType(t *testing.T) {
	for _, eventType := range []api.EventType{
		api.EventPlaced, api.EventMoved, api.EventRemoved, api.EventPlacementChanged, api.EventHostChanged, api.EventHostDeleted,
		api.EventWorkloadChanged, api.EventWorkloadDeleted, api.EventTokenCreated, api.EventTokenRevoked,
	} {
		var out strings.Builder
		render.NewPrinter(&out).Event(&api.Event{Type: eventType, Message: "why"})
		if out.String() != string(eventType)+": why\n" {
			t.Errorf("got %q", &out)
		}
	}
}
