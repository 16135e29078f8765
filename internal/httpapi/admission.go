package httpapi

import (
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
)

// A server bounds its memory by what it takes on, whether it leads or forwards. Each kind of request
// has a lane of its own, so that a flood of one kind starves no other. Raft's routes need none.
const (
	maxRequests   = 2048
	maxHeartbeats = 4096
	maxChecks     = 256 // status, health and membership: what an operator needs during an overload
	maxWatchers   = 16384
	maxScrapes    = 16
	maxSaves      = 4
	maxRestores   = 1

	// A body up to smallBodyBytes is paid for by its place in a lane. Larger ones share a budget, so
	// they cannot crowd out the small.
	smallBodyBytes    = 16 << 10
	maxLargeBodyBytes = 2 * maxApplyBodyBytes
)

// lane admits a bounded amount at a time, and refuses the rest at once.
type lane struct {
	room  *semaphore.Weighted
	limit int64
	unit  string
}

func newLane(limit int64, unit string) *lane { return &lane{semaphore.NewWeighted(limit), limit, unit} }

// enter holds room in the lane until the call has been answered.
func (l *lane) enter(c *call, amount int64) error {
	if !l.room.TryAcquire(amount) {
		return problem.New(api.CodeBusy, "this server is at its limit of %d %s at a time, so nothing was done; try again shortly", l.limit, l.unit)
	}
	c.held = append(c.held, holding{l, amount})
	return nil
}

type holding struct {
	lane   *lane
	amount int64
}

func (c *call) leaveLanes() {
	for _, h := range c.held {
		h.lane.room.Release(h.amount)
	}
	c.held = nil
}

// refusedBodyWait is how long a caller that has been refused may go on sending.
const refusedBodyWait = 10 * time.Second

// answerAhead sends an answer without waiting for a large body. It then reads on for a while, since a
// caller that is still sending would otherwise see only a reset. A small body is left to net/http,
// which reads it first and keeps the connection.
func (c *call) answerAhead(send func()) {
	connection := http.NewResponseController(c.w)
	_ = connection.SetReadDeadline(time.Now().Add(refusedBodyWait)) // a dead connection fails the read
	if c.r.ContentLength > 0 && c.r.ContentLength <= smallBodyBytes {
		send()
		return
	}
	c.w.Header().Set("Connection", "close")
	_ = connection.EnableFullDuplex() // HTTP/1 always allows it
	if send(); connection.Flush() == nil {
		_, _ = io.CopyN(io.Discard, c.r.Body, 2*maxApplyBodyBytes)
	}
}

type lanes struct {
	requests, heartbeats, checks, liveness, readiness, scrapes, unknownTokens, watchers, peerReads, saves, restores, largeBodies *lane
}

func newLanes() lanes {
	return lanes{
		requests:      newLane(maxRequests, "requests"),
		heartbeats:    newLane(maxHeartbeats, "heartbeats"),
		checks:        newLane(maxChecks, "requests about the cluster"),
		watchers:      newLane(maxWatchers, "event streams"),
		liveness:      newLane(maxChecks, "liveness checks"),
		readiness:     newLane(maxChecks, "readiness checks"),
		scrapes:       newLane(maxScrapes, "scrapes"),
		unknownTokens: newLane(maxChecks, "requests with a token that it does not know"),
		peerReads:     newLane(maxWatchers, "reads for other servers"),
		saves:         newLane(maxSaves, "backups"),
		restores:      newLane(maxRestores, "restore"),
		largeBodies:   newLane(maxLargeBodyBytes, "bytes of large requests"),
	}
}

// of returns nil for the routes of Raft, and for the dashboard's files, whose links may gain a query on the way.
func (l lanes) of(r route) *lane {
	switch r.path {
	case heartbeatPath:
		return l.heartbeats
	case readRevisionPath:
		return l.peerReads
	case dashboardPath, dashboardFilePath:
		return nil
	case "/healthz":
		return l.liveness
	case "/readyz":
		return l.readiness
	case metricsPath:
		return l.scrapes
	case "/v1/status", "/v1/peers", "/v1/peers/{name}", "/v1/leader/transfer":
		return l.checks
	case "/v1/events":
		return l.watchers
	case snapshotPath:
		if r.method == http.MethodGet {
			return l.saves
		}
		return l.restores
	}
	if strings.HasPrefix(r.path, "/internal/") {
		return nil
	}
	return l.requests
}
