package audit

import (
	"slices"

	"github.com/berth/berth/internal/state"
)

func (a *auditor) checkCards(h *state.Host, placements []resolved) {
	type card struct{ resource, id string }
	used := map[card]int64{}
	for _, r := range placements {
		needed := 0
		for _, listed := range h.InForce.Devices {
			need, ids := int64(0), r.Cards().Of(listed.Resource)
			for _, each := range r.template.Resources {
				if a.nameOn(h, each.Name) == listed.Resource {
					need += each.Millis
				}
			}
			if need == 0 {
				continue
			}
			needed++
			if need < 1000 && len(ids) != 1 || need >= 1000 && need != 1000*int64(len(ids)) {
				a.report(r, "it has %d cards of %s, which is not what it needs", len(ids), listed.Resource)
			}
			for _, id := range ids {
				c := card{listed.Resource, id}
				if used[c] += min(need, 1000); used[c] > 1000 || !slices.Contains(listed.IDs, id) {
					a.report(r, "the %s card %s is over-committed, or is not the host's", listed.Resource, id)
				}
			}
		}
		if len(r.Cards()) > needed {
			a.report(r, "it has cards that it does not need")
		}
	}
}
