package engine

import (
	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/view"
)

// shown returns the name by which a message calls a workload that exists. A replica, as in web/0, needs no such care:
// displayRefusal and displayWarnings find those.
func (t *transaction) shown(name string) string { return t.st.Workload(name).Shown() }

// displayRefusal must run before the request is undone, since the workload may be the request's own.
func (t *transaction) displayRefusal(refusal *api.Problem) *api.Problem {
	v := view.Through(t.explainer, t.out.reader)
	shown := *refusal
	shown.Detail = v.Display(refusal.Detail)
	v.DisplayReasons(shown.Reasons)
	return &shown
}

func (t *transaction) displayWarnings() {
	for i, warning := range t.out.warnings {
		t.out.warnings[i] = view.Through(t.explainer, t.out.reader).Display(warning)
	}
}
