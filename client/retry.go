package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/api"
)

const (
	// hedgeAfter is how long a server may be silent before another is asked as well. A frozen server
	// gives no error to act on, and the idempotency key makes asking twice safe.
	hedgeAfter      = 300 * time.Millisecond
	hedgeAfterPerMB = time.Second

	firstPause = 10 * time.Millisecond
	maxPause   = 500 * time.Millisecond
	// serverWait is a little over the time a server holds a request for want of a leader.
	serverWait = 6 * time.Second
	// firstContactWait limits the wait for addresses where nothing has ever answered, since they are
	// more likely wrong than restarting.
	firstContactWait = 2 * time.Second
)

var errTimedOut = errors.New("timed out")

// retries is the course of one call over the servers.
type retries struct {
	client      *Client
	request     *request
	began       time.Time
	giveUp      time.Time
	attempts    chan attempt
	cancels     []context.CancelFunc // of each server's attempt in flight
	spent       []bool
	first, next int
	failures    int

	mayBeDone bool
	refusal   *api.Problem // the last that was worth retrying
	failure   error        // the last lack of an answer
}

// exchange sends a request until a server answers it for good, and hands a success to consume. If
// consume fails, the request is sent again.
func (c *Client) exchange(ctx context.Context, r *request, consume func(io.Reader) error) error {
	n := len(c.servers)
	t := &retries{
		client: c, request: r, began: time.Now(), giveUp: time.Now().Add(c.timeout), next: int(c.preferred.Load()),
		attempts: make(chan attempt, n), cancels: make([]context.CancelFunc, n), spent: make([]bool, n),
	}
	t.first = t.next
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(t.giveUp) {
		t.giveUp = deadline
	}
	defer t.cancelAllBut(-1)
	_, size := r.open()
	hedge := max(hedgeAfter, r.hedgeAfter) + hedgeAfterPerMB*time.Duration(size>>10)>>10
	t.launch(ctx)
	timer := time.NewTimer(hedge)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return t.verdict(context.Cause(ctx))
		case <-timer.C:
			if t.hopeless() {
				return t.verdict(errTimedOut)
			}
			t.launch(ctx)
			timer.Reset(hedge)
		case a := <-t.attempts:
			if final, err := t.settle(a, consume); final {
				return err
			}
			timer.Reset(t.pause())
		}
	}
}

// launch asks the next server that is not being asked already.
func (t *retries) launch(ctx context.Context) {
	for range t.cancels {
		server := t.next
		if t.next = (t.next + 1) % len(t.cancels); t.cancels[server] == nil && !t.spent[server] {
			ctx, t.cancels[server] = context.WithCancel(ctx)
			go func() { t.attempts <- t.client.attempt(ctx, t.request, server) }()
			return
		}
	}
}

func (t *retries) cancelAllBut(server int) {
	for i, cancel := range t.cancels {
		if cancel != nil && i != server {
			cancel()
		}
	}
}

func (t *retries) inFlight() bool {
	return slices.ContainsFunc(t.cancels, func(cancel context.CancelFunc) bool { return cancel != nil })
}

// settle reports whether an attempt ends the call, and with what error.
func (t *retries) settle(a attempt, consume func(io.Reader) error) (final bool, err error) {
	hangUp := t.cancels[a.server]
	defer hangUp()
	t.cancels[a.server] = nil
	problem, answered := errors.AsType[*api.Problem](a.err)
	if answered || a.err == nil {
		t.client.reached.Store(true)
	}
	switch {
	case a.err == nil:
		t.client.prefer(a, t.first)
		t.cancelAllBut(a.server)
		a.err = consume(stallGuard{a.body, t.request.stallLimit, hangUp})
		if _ = a.body.Close(); a.err == nil {
			return true, nil
		}
		t.failure, t.mayBeDone = a.err, true
	case !answered:
		t.failure, t.mayBeDone = a.err, t.mayBeDone || a.sent
	case problem.Code == api.CodeNoQuorum, problem.Code == api.CodeUnknown, problem.Code == api.CodeBusy:
		t.refusal, t.mayBeDone = problem, t.mayBeDone || a.resent || problem.Code == api.CodeUnknown
	default:
		t.client.prefer(a, t.first)
		return true, problem
	}
	// An attempt cut off by the deadline would turn a sure "not done" into "unknown".
	if t.refusal != nil && t.refusal.Code != api.CodeBusy && time.Until(t.giveUp) < serverWait {
		t.spent[a.server] = true
	}
	return false, nil
}

// pause is nothing until every server has been tried, and then grows with each round.
func (t *retries) pause() time.Duration {
	if t.failures++; t.failures%len(t.cancels) != 0 {
		return 0
	}
	pause := min(firstPause<<min(t.failures/len(t.cancels)-1, 10), maxPause)
	return pause/2 + rand.N(pause/2)
}

func (t *retries) hopeless() bool {
	if time.Now().After(t.giveUp) {
		return t.request.upload == nil || !t.inFlight()
	}
	neverReached := !t.client.reached.Load() && time.Since(t.began) > firstContactWait
	return !t.inFlight() && (neverReached || !slices.Contains(t.spent, false))
}

func (t *retries) verdict(cause error) error {
	problem := t.refusal
	if t.failure == nil {
		t.failure = cause
	}
	switch {
	case (t.mayBeDone || t.inFlight()) && t.request.changesState() && t.request.header.Get(keyHeader) != "":
		if problem == nil || problem.Code != api.CodeUnknown {
			problem = &api.Problem{Code: api.CodeUnknown, Detail: fmt.Sprintf("a server did not answer, so the request may or may not take effect: %v", t.failure)}
		}
	case problem == nil:
		problem = &api.Problem{Code: api.CodeUnreachable, Detail: fmt.Sprintf("no server answered at %s: %v", strings.Join(t.client.servers, ", "), t.failure)}
	}
	if errors.Is(cause, errTimedOut) {
		return problem
	}
	return fmt.Errorf("%w (%w)", problem, cause)
}

// shunFor is how long a leader that this client could not reach is left to the other servers.
const shunFor = 30 * time.Second

// prefer chooses the server to ask first next time: the leader, which saves a hop, or else the one
// that answered.
func (c *Client) prefer(answered attempt, askedFirst int) {
	next := answered.server
	if next != askedFirst {
		c.failedAt[askedFirst].Store(time.Now().UnixNano())
	}
	for i := 0; answered.leader != "" && i < len(c.servers); i++ {
		if strings.HasSuffix(c.servers[i], "//"+answered.leader) && time.Since(time.Unix(0, c.failedAt[i].Load())) > shunFor {
			next = i
		}
	}
	c.preferred.Store(int32(next))
}
