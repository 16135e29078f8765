package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

const readRevisionPath = "/internal/read-revision"

// read returns a state with every write that was acknowledged before the call, unless the caller
// takes a stale one. Only a revision number crosses the network; this server renders the answer.
func (a *API) read(c *call) (*state.State, error) {
	var revision uint64
	if !c.stale {
		err := a.reachLeader(c, attempts{
			here: func(ctx context.Context) (err error) {
				revision, err = a.leader.ReadRevision(ctx)
				return err
			},
			there: func(ctx context.Context, to cluster.Member) error { return a.askRevision(ctx, to, &revision) },
		})
		if err != nil {
			return nil, err
		}
	}
	if st, _ := a.committed.State(); st.Revision >= revision {
		return st, a.checkToken(c, st)
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), leaderWait)
	defer cancel()
	st, err := a.barrier.Await(ctx, revision)
	if err != nil {
		return nil, problem.New(api.CodeNoQuorum, "this server is still catching up with the leader; ask another")
	}
	return st, a.checkToken(c, st)
}

func (a *API) askRevision(ctx context.Context, to cluster.Member, revision *uint64) error {
	answer, err := a.sendTo(ctx, to, http.MethodGet, readRevisionPath, http.Header{}, nil)
	if err == nil && (answer.status != http.StatusOK || json.Unmarshal(answer.body, revision) != nil) {
		return leader.ErrNotDone
	}
	return err
}

func (a *API) serveReadRevision(c *call) error {
	return a.serveForwarded(c.r.Context(), c.r.Header.Get(forwardedHeader), attempts{here: func(ctx context.Context) error {
		revision, err := a.leader.ReadRevision(ctx)
		if err != nil {
			return err
		}
		return c.respond(http.StatusOK, revision)
	}})
}

func (a *API) listHosts(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	return respondWithList(c, st.Revision, view.Of(st).Hosts(c.filter.Selector))
}

func (a *API) listWorkloads(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	if c.pending {
		return respondWithList(c, st.Revision, view.Of(st).PendingWorkloads(c.filter.Selector))
	}
	return respondWithList(c, st.Revision, view.Of(st).Workloads(c.filter.Selector))
}

func (a *API) listPlacements(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	var cluster string
	if c.filter.Host != "" {
		cluster = st.ClusterOr(a.cluster.ID())
	}
	return respondWithListOf(c, cluster, st.Revision, view.Of(st).Placements(c.filter))
}

func (a *API) getHost(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	h := st.Host(c.name)
	if h == nil {
		return problem.NotFound("host", c.name)
	}
	c.setETag(h.Revision)
	return c.respond(http.StatusOK, view.Of(st).Host(h))
}

func (a *API) getPlacement(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	p := st.Placement(c.id)
	if p == nil {
		return problem.NotFound("placement", strconv.FormatUint(c.id, 10))
	}
	return c.respond(http.StatusOK, view.Of(st).PlacementWithData(p))
}

// readWorkload serves one rendering of the workload that the path names.
func (a *API) readWorkload(render func(*call, *view.View, *state.Workload) any) func(*call) error {
	return func(c *call) error {
		st, err := a.read(c)
		if err != nil {
			return err
		}
		w := st.Workload(c.name)
		if w == nil {
			return problem.NotFound("workload", c.name)
		}
		return c.respond(http.StatusOK, render(c, view.Of(st), w))
	}
}

func getWorkload(c *call, v *view.View, w *state.Workload) any {
	c.setETag(w.Revision)
	return v.Workload(w)
}

func explainWorkload(_ *call, v *view.View, w *state.Workload) any { return v.Explanation(w) }

func workloadHistory(_ *call, v *view.View, w *state.Workload) any { return v.History(w) }
