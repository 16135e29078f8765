package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/problem"
)

const (
	// leaderWait is how long a request is held for want of a leader.
	leaderWait = 5 * time.Second
	// answerWait is how long a leader that keeps its seat has to answer.
	answerWait = time.Minute

	// forwardedHeader carries the cluster's id on a request that another server has forwarded.
	forwardedHeader = "Berth-Forwarded"
	// leaderHeader tells the caller of a forwarded request where to send the next one.
	leaderHeader = "Berth-Leader"
	keyHeader    = "Idempotency-Key"
)

// attempts are the two ways of reaching the leader. Each returns leader.ErrNotDone or
// leader.ErrUnknown if it is worth trying again.
type attempts struct {
	here  func(context.Context) error
	there func(context.Context, cluster.Member) error
	// unhurried lifts answerWait, for work that grows with the size of the state.
	unhurried bool
}

// reachLeader tries until a leader answers, through as many elections as fit in leaderWait.
func (a *API) reachLeader(c *call, try attempts) error {
	ctx := c.r.Context()
	if !try.unhurried {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerWait)
		defer cancel()
	}
	if from := c.r.Header.Get(forwardedHeader); from != "" {
		return a.serveForwarded(ctx, from, try)
	}
	giveUp, mayBeDone := time.Now().Add(leaderWait), false
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		member, isSelf, tenure := a.cluster.Leader()
		err := leader.ErrNotDone
		if isSelf {
			err = try.here(ctx)
		} else if member.ID != "" {
			err = during(ctx, tenure, func(ctx context.Context) error { return try.there(ctx, member) })
		}
		switch {
		case errors.Is(err, leader.ErrUnknown):
			mayBeDone = c.r.Method != http.MethodGet && !c.dryRun
		case mayBeDone && errors.Is(err, api.CodeBusy):
			return unavailable(true) // "busy" would say that nothing was done
		case !errors.Is(err, leader.ErrNotDone):
			return err
		}
		if ctx.Err() != nil || time.Now().After(giveUp) {
			return unavailable(mayBeDone)
		}
		select {
		case <-tenure.Done():
			pause = time.Millisecond
		case <-time.After(pause):
		}
	}
}

// during cancels work when a tenure ends, or it would wait on a frozen leader.
func during(ctx, tenure context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(tenure, cancel)()
	return work(ctx)
}

func unavailable(mayBeDone bool) *api.Problem {
	if mayBeDone {
		return problem.New(api.CodeUnknown, "the leader was lost before it answered, so the request may yet take effect; retry it with the same Idempotency-Key")
	}
	return problem.New(api.CodeNoQuorum, "the cluster has no leader that this server can reach, so nothing was done; a majority of its servers must be up and connected")
}

// serveForwarded makes one attempt: a request is forwarded one hop only, and its first server does
// the waiting.
func (a *API) serveForwarded(ctx context.Context, from string, try attempts) error {
	err := leader.ErrNotDone
	if from == a.cluster.ID() {
		err = try.here(ctx)
	}
	switch {
	case errors.Is(err, leader.ErrNotDone):
		p := unavailable(false)
		p.Status = http.StatusMisdirectedRequest
		return p
	case errors.Is(err, leader.ErrUnknown):
		return unavailable(true)
	}
	return err
}

// relayed is the leader's answer, read whole so that a leader that dies midway is just a retry.
type relayed struct {
	status int
	header http.Header
	body   []byte
}

func (a *API) sendTo(ctx context.Context, to cluster.Member, method, target string, header http.Header, body io.Reader) (*relayed, error) {
	// When a connection breaks, net/http may send the request again on another. The answer then does
	// not speak for the first copy.
	var copies atomic.Int32
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { copies.Add(1) }})
	request, err := http.NewRequestWithContext(ctx, method, "http://"+to.Address+target, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	header.Set(forwardedHeader, a.cluster.ID())
	response, err := a.cluster.Client().Do(request)
	if err != nil && copies.Load() == 0 {
		return nil, leader.ErrNotDone
	} else if err != nil {
		return nil, leader.ErrUnknown
	}
	defer response.Body.Close()
	answer := &relayed{status: response.StatusCode, header: response.Header}
	if answer.body, err = io.ReadAll(response.Body); err != nil || answer.status == http.StatusServiceUnavailable {
		return nil, leader.ErrUnknown
	}
	if copies.Load() > 1 && (answer.status == http.StatusMisdirectedRequest || answer.status == http.StatusTooManyRequests) {
		return nil, leader.ErrUnknown
	}
	switch answer.status {
	case http.StatusMisdirectedRequest:
		return nil, leader.ErrNotDone
	case http.StatusTooManyRequests:
		return nil, problem.New(api.CodeBusy, "the leader, %s, has all the work it can take, so nothing was done; try again shortly", to.Name())
	}
	return answer, nil
}

// relay passes a request to the leader, and the leader's answer back.
func (a *API) relay(c *call) func(context.Context, cluster.Member) error {
	return func(ctx context.Context, to cluster.Member) error {
		return a.relayWith(ctx, c, to, bytes.NewReader(c.body))
	}
}

func (a *API) relayWith(ctx context.Context, c *call, to cluster.Member, body io.Reader) error {
	header := http.Header{}
	copyHeaders(header, c.r.Header, authorizationHeader, keyHeader, "If-Match")
	answer, err := a.sendTo(ctx, to, c.r.Method, c.r.URL.RequestURI(), header, body)
	if err == nil {
		copyHeaders(c.w.Header(), answer.header, "ETag", "Location")
		c.w.Header().Set(leaderHeader, to.Address)
		c.send(answer.status, answer.header.Get("Content-Type"), answer.body)
	}
	return err
}

func copyHeaders(to, from http.Header, names ...string) {
	for _, name := range names {
		if value := from.Get(name); value != "" {
			to.Set(name, value)
		}
	}
}
