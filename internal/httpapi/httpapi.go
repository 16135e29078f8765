// Package httpapi serves the HTTP API. A handler decodes, calls one method and encodes; this server
// holds each request until there is a leader, and forwards it if the leader is another.
package httpapi

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"
	"github.com/hashicorp/go-hclog"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/metrics"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/watch"
)

// API is one server's HTTP handler.
type API struct {
	cluster   *cluster.Cluster
	leader    *leader.Leader
	committed *state.Published
	metrics   *metrics.Metrics
	logger    hclog.Logger
	router    *mux.Router
	lanes     lanes
	access    Access

	sharedReads sharedReads
	watchers    *watch.Hub
	barrier     *watch.Barrier

	// auditing admits one audit at a time, since each is a pass over everything.
	auditing chan struct{}
	// streams ends with EndStreams.
	streams    context.Context //nolint:containedctx // It is the streams' lifetime.
	endStreams context.CancelFunc
}

type route struct {
	method, path string
	who          rule
	parameters   []string
	serve        func(*call) error
}

var (
	writeParameters = []string{"dryRun", "force"}
	readParameters  = []string{"stale"}
)

// routes is matched in order, so the busiest come first.
func (a *API) routes() []route {
	return []route{
		{"POST", "/v1/placements", orchestrator, writeParameters, a.place},
		{"POST", heartbeatPath, admin.orAgentOf(hostInPath), []string{"registered"}, a.heartbeat},
		{"GET", readRevisionPath, peer, nil, a.serveReadRevision},

		{"PUT", "/v1/workloads/{name}", orchestrator, writeParameters, a.write(putWorkload)},
		{"PATCH", "/v1/workloads/{name}", orchestrator, writeParameters, a.write(patchWorkload)},
		{"DELETE", "/v1/workloads/{name}", orchestrator, writeParameters, a.write(deleteWorkload)},
		{"POST", "/v1/workloads/{name}/renew", orchestrator, writeParameters, a.renew},
		{"GET", "/v1/workloads/{name}", viewer, readParameters, a.readWorkload(getWorkload)},
		{"GET", "/v1/workloads/{name}/explain", viewer, readParameters, a.readWorkload(explainWorkload)},
		{"GET", "/v1/workloads/{name}/history", viewer, readParameters, a.readWorkload(workloadHistory)},
		{"GET", "/v1/workloads", viewer, []string{"stale", "selector", "pending"}, a.listWorkloads},

		{"GET", "/v1/placements", viewer.orAgentOf(hostInQuery), []string{"stale", "selector", "host", "workload"}, a.listPlacements},
		{"GET", "/v1/placements/{id}", viewer.orAgentOf(hostOfPlacement), readParameters, a.getPlacement},
		{"DELETE", "/v1/placements/{id}", orchestrator, writeParameters, a.write(release)},
		{"POST", "/v1/placements/{id}/move", orchestrator, writeParameters, a.write(move)},
		{"POST", "/v1/placements/{id}/ready", orchestrator.orAgentOf(hostOfPlacement), writeParameters, a.write(ready)},
		{"POST", "/v1/placements/{id}/fail", orchestrator.orAgentOf(hostOfPlacement), writeParameters, a.write(fail)},

		{"POST", "/v1/hosts/{name}/register", admin.orAgentOf(hostInPath), writeParameters, a.register},
		{"POST", "/v1/hosts/{name}/cordon", admin, writeParameters, a.write(setAvailability(api.AvailabilityCordoned))},
		{"POST", "/v1/hosts/{name}/uncordon", admin, writeParameters, a.write(setAvailability(api.AvailabilityActive))},
		{"POST", "/v1/hosts/{name}/drain", admin, writeParameters, a.write(setAvailability(api.AvailabilityDraining))},
		{"PUT", "/v1/hosts/{name}", admin, writeParameters, a.write(declareHost)},
		{"PATCH", "/v1/hosts/{name}", admin, writeParameters, a.write(patchHost)},
		{"DELETE", "/v1/hosts/{name}", admin, writeParameters, a.write(deleteHost)},
		{"GET", "/v1/hosts/{name}", viewer.orAgentOf(hostInPath), readParameters, a.getHost},
		{"GET", "/v1/hosts", viewer, []string{"stale", "selector"}, a.listHosts},
		{"POST", "/v1/cordon", admin, writeParameters, a.write(setAvailabilities(api.AvailabilityCordoned))},
		{"POST", "/v1/uncordon", admin, writeParameters, a.write(setAvailabilities(api.AvailabilityActive))},
		{"POST", "/v1/drain", admin, writeParameters, a.write(setAvailabilities(api.AvailabilityDraining))},
		{"POST", "/v1/rebalance", admin, writeParameters, a.write(rebalance)},
		{"POST", "/v1/brake/release", admin, writeParameters, a.write(releaseBrake)},

		{"POST", applyPath, orchestrator, writeParameters, a.write(apply)},
		{"GET", "/v1/events", viewer.orAgentOf(hostInQuery), []string{"stale", "selector", "host", "workload", "after", "follow"}, a.events},
		{"GET", "/v1/status", viewer, readParameters, a.status},
		{"GET", "/v1/audit", viewer, readParameters, a.audit},
		{"POST", "/v1/peers", admin, writeParameters, a.addPeer},
		{"DELETE", "/v1/peers/{name}", admin, writeParameters, a.removePeer},
		{"POST", "/v1/leader/transfer", admin, writeParameters, a.transfer},
		{"GET", snapshotPath, admin, readParameters, a.saveSnapshot},
		{"PUT", snapshotPath, admin, writeParameters, a.restoreSnapshot},
		{"GET", "/v1/tokens", admin, readParameters, a.listTokens},
		{"POST", "/v1/tokens", admin, writeParameters, a.createToken},
		{"DELETE", "/v1/tokens/{name}", admin, writeParameters, a.write(revokeToken)},
		{"GET", metricsPath, viewer, nil, a.scrape},
		{"GET", "/healthz", anyone, nil, a.healthz},
		{"GET", "/readyz", anyone, nil, a.readyz},
		{"GET", "/v1/openapi.yaml", anyone, nil, a.openAPI},
		{"GET", dashboardPath, anyone, nil, a.dashboard},
		{"GET", dashboardFilePath, anyone, nil, a.dashboardFile},
	}
}

// allRoutes adds those that servers use among themselves, which read their own queries and bodies.
func (a *API) allRoutes() []route {
	routes := a.routes()
	for _, r := range a.cluster.Routes() {
		routes = append(routes, route{method: r.Method, path: r.Path, who: peer, serve: func(c *call) error {
			r.Handler(c.w, c.r)
			return nil
		}})
	}
	return routes
}

// New returns the handler for a server's one port.
func New(c *cluster.Cluster, l *leader.Leader, committed *state.Published, m *metrics.Metrics, access Access, logger hclog.Logger) *API {
	a := &API{
		cluster: c, leader: l, committed: committed, metrics: m, access: access, logger: logger,
		router: mux.NewRouter().SkipClean(true).UseEncodedPath(), lanes: newLanes(), auditing: make(chan struct{}, 1),
		watchers: watch.NewHub(committed), barrier: watch.NewBarrier(committed),
	}
	a.streams, a.endStreams = context.WithCancel(context.Background())
	for _, r := range a.allRoutes() {
		methods := []string{r.method}
		if r.who.public {
			methods = append(methods, http.MethodHead) // as some load balancers ask
		}
		a.router.Methods(methods...).Path(r.path).Handler(a.handler(r))
	}
	unrouted := http.HandlerFunc(a.unrouted)
	a.router.NotFoundHandler, a.router.MethodNotAllowedHandler = unrouted, unrouted
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.letBrowserIn(w, r) {
		a.router.ServeHTTP(w, r)
	}
}

// EndStreams closes the event streams, which would otherwise hold up a shutdown.
func (a *API) EndStreams() { a.endStreams() }

func (a *API) handler(route route) http.HandlerFunc {
	lane := a.lanes.of(route)
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{w: w, r: r}
		err := a.admit(c, route.who)
		if err == nil && lane == nil {
			err = route.serve(c)
		} else if err == nil {
			err = a.serveInLane(c, route, lane)
		}
		if err == nil {
			return
		}
		p := problem.From(err)
		if p.Code == api.CodeInternal {
			a.logger.Error("a request failed", "method", r.Method, "path", r.URL.EscapedPath(), "error", err)
		}
		a.refuse(c, p)
	}
}

func (a *API) serveInLane(c *call, route route, lane *lane) error {
	defer c.leaveLanes()
	err := lane.enter(c, 1)
	if err == nil {
		err = c.parse(route.parameters)
	}
	if err == nil {
		err = route.who.checkHost(a, c)
	}
	if err == nil && c.r.Method != http.MethodGet && route.path != snapshotPath {
		err = c.readBody(a.lanes.largeBodies)
	}
	if err == nil {
		err = route.serve(c)
	}
	return err
}

func (a *API) unrouted(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
		other, match := *r, mux.RouteMatch{}
		if other.Method = method; a.router.Match(&other, &match) && match.MatchErr == nil {
			allowed = append(allowed, method)
		}
	}
	c := &call{w: w, r: r}
	if len(allowed) == 0 || slices.Contains(allowed, r.Method) {
		p := problem.New(api.CodeNotFound, "there is no route %.256q", r.URL.EscapedPath())
		if strings.Contains(r.URL.EscapedPath()+"/", "//") {
			p.Detail += "; a part of it is empty, as if a name were missing"
		}
		a.refuse(c, p)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	a.refuse(c, problem.New(api.CodeMethodNotAllowed, "%.256q takes %s", r.URL.Path, strings.Join(allowed, ", ")))
}
