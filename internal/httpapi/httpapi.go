// Package httpapi serves the HTTP API. routes.go lists the routes, and a handler decodes, calls one
// method and encodes. Packages auth, ratelimit, admission and forward say who may call, how often, how much is taken on, and
// how the leader is reached. Package watch sends the event streams.
package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gorilla/mux"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/attention"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/httpapi/admission"
	"github.com/berth/berth/internal/httpapi/auth"
	"github.com/berth/berth/internal/httpapi/forward"
	"github.com/berth/berth/internal/httpapi/ratelimit"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/metrics"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/strictjson"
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
	limits    limits
	auth      auth.Authenticator
	forwarder *forward.Forwarder
	access    Access
	attention attention.Finder

	// rates is nil unless callers' rates are limited.
	rates        *ratelimit.Limiter
	rateWarnings rate.Sometimes

	// These let concurrent calls share one question to the leader.
	revisions  forward.Coalescer[struct{}, uint64]
	catchUps   forward.Coalescer[struct{}, struct{}]
	heartbeats forward.Coalescer[relayedHeartbeat, *api.HeartbeatResult]

	keptServers atomic.Pointer[keptServers]

	watchers *watch.Hub
	barrier  *watch.Barrier

	// auditing admits one audit at a time, since each is a pass over everything.
	auditing chan struct{}
	// streams ends with EndStreams.
	streams    context.Context //nolint:containedctx // It is the streams' lifetime.
	endStreams context.CancelFunc
}

// New returns the handler for a server's one port.
func New(c *cluster.Cluster, l *leader.Leader, committed *state.Published, m *metrics.Metrics, access Access, logger hclog.Logger) *API {
	a := &API{
		cluster: c, leader: l, committed: committed, metrics: m, access: access, logger: logger,
		router: mux.NewRouter().SkipClean(true).UseEncodedPath(), limits: newLimits(), auditing: make(chan struct{}, 1),
		watchers: watch.NewHub(committed), barrier: watch.NewBarrier(committed), forwarder: forward.New(c),
	}
	a.auth = auth.Authenticator{Identity: access.Identity, FirstToken: access.FirstToken, Committed: committed, CatchUp: a.awaitNewTokens, Bars: c.Bars}
	a.revisions = forward.Coalescer[struct{}, uint64]{MaxGap: maxReadWait, Exchange: a.askRevision}
	a.catchUps = forward.Coalescer[struct{}, struct{}]{MinGap: catchUpEvery, Exchange: a.readForAll}
	a.heartbeats = forward.Coalescer[relayedHeartbeat, *api.HeartbeatResult]{MinGap: relayHeartbeatsEvery, Exchange: a.relayHeartbeats}
	if access.CallerRate > 0 {
		a.rates, a.rateWarnings.Interval = ratelimit.New(access.CallerRate), rateWarningEvery
	}
	a.streams, a.endStreams = context.WithCancel(context.Background())
	for _, r := range a.allRoutes() {
		methods := []string{r.method}
		if r.method == http.MethodGet && !r.policy.PeersOnly {
			methods = append(methods, http.MethodHead)
		}
		a.router.Methods(methods...).Path(r.path).Handler(&routeHandler{r, a, a.limits.of(r), r.method + " " + r.path})
	}
	unrouted := http.HandlerFunc(a.unrouted)
	a.router.NotFoundHandler, a.router.MethodNotAllowedHandler = unrouted, unrouted
	return a
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.screenBrowser(w, r) {
		a.router.ServeHTTP(w, r)
	}
}

// EndStreams closes the event streams, which would otherwise hold up a shutdown.
func (a *API) EndStreams() { a.endStreams() }

// routeHandler serves one route.
type routeHandler struct {
	route
	api     *API
	limit   *admission.Limit
	pattern string
}

func (h *routeHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{w: w, r: r, route: h.pattern, headOnly: r.Method == http.MethodHead}
	if c.headOnly { // it is served as a GET, and net/http drops the body
		c.r = new(*r)
		c.r.Method = http.MethodGet
	}
	err := h.api.serve(c, h.route, h.limit)
	if err == nil {
		return
	}
	if cause := c.abandoned(); cause != nil && (errors.Is(err, cause) || errors.Is(err, api.CodeNoQuorum)) {
		panic(http.ErrAbortHandler) // the hang-up caused the error, so there is nothing to send, log or count
	}
	h.api.fail(c, err)
}

// fail answers a call with an error, and logs one that is the server's fault.
func (a *API) fail(c *call, err error) {
	p := problem.From(err)
	if p.Code == api.CodeInternal {
		a.logger.Error("a request failed", "method", c.r.Method, "path", c.r.URL.EscapedPath(), "error", err)
	}
	a.refuse(c, p)
}

// serve takes a call through the steps that routes share. Each step costs more than the one before, so
// that a request is refused as cheaply as it can be.
func (a *API) serve(c *call, route route, limit *admission.Limit) (err error) {
	if c.caller, err = a.auth.Authenticate(c.r, route.policy); err != nil {
		return err
	}
	if err := a.checkRate(c, route); err != nil {
		return err
	}
	if limit == nil {
		return route.serve(c)
	}
	if err := c.parse(route.parameters); err != nil {
		return err
	}
	if c.filter.Host != "" && route.path == placementsPath {
		limit = a.limits.hostLists
	}
	defer c.permits.Release()
	if err := c.permits.Acquire(limit, 1); err != nil {
		return err
	}
	if c.r.Method != http.MethodGet && route.path != batchPath { // each request of a batch may be a dry run by itself
		if err := c.caller.CheckWrite(c.dryRun); err != nil {
			return err
		}
	}
	if err := a.checkAgentHost(c, route.policy); err != nil {
		return err
	}
	if c.r.Method != http.MethodGet && route.path != snapshotPath { // a backup is read as a stream
		if err := c.readBody(a.limits.largeBodies); err != nil {
			return err
		}
		c.permits.Await(a.limits.decoding, strictjson.DecodedBytes(c.body))
	}
	return route.serve(c)
}

func (a *API) unrouted(w http.ResponseWriter, r *http.Request) {
	a.refuse(&call{w: w, r: r}, a.noRoute(w, r))
}

// noRoute returns the problem with a request that matches no route, and sets the header Allow if another method would.
func (a *API) noRoute(w http.ResponseWriter, r *http.Request) *api.Problem {
	var allowed []string
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"} {
		other, match := *r, mux.RouteMatch{}
		other.Method = method
		if a.router.Match(&other, &match) && match.MatchErr == nil {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 || slices.Contains(allowed, r.Method) {
		p := problem.New(api.CodeNotFound, "there is no route %.256q", r.URL.EscapedPath())
		if strings.Contains(r.URL.EscapedPath()+"/", "//") {
			p.Detail += "; a part of it is empty, as if a name were missing"
		}
		return p
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem.New(api.CodeMethodNotAllowed, "%.256q takes %s", r.URL.Path, strings.Join(allowed, ", "))
}
