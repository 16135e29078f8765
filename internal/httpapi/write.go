package httpapi

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/strictjson"
)

const (
	keyHeader   = "Idempotency-Key"
	maxKeyBytes = 256
)

func agentActor(host string) string { return "agent:" + host }

// write serves an operation that answers with a Result.
func (a *API) write(decode func(*call) (engine.Op, error)) func(*call) error {
	return func(c *call) error {
		op, err := decode(c)
		if err != nil {
			return err
		}
		c.ensureKey()
		return a.submit(c, op, anonymous, renderResult)
	}
}

// ensureKey lets this server retry a request across a change of leader, and have it happen once.
func (c *call) ensureKey() {
	switch {
	case c.r.Header.Get(keyHeader) != "":
	case c.item != nil:
		c.r.Header.Set(keyHeader, c.item.key)
	default:
		c.r.Header.Set(keyHeader, rand.Text())
	}
}

type renderer func(c *call, out *engine.Outcome, committed *state.State) any

func renderResult(c *call, out *engine.Outcome, committed *state.State) any {
	result := out.Result(c.r.Context(), committed)
	switch {
	case c.dryRun:
	case result.Host != nil:
		c.setETag(result.Host.Revision)
	case result.Workload != nil:
		c.setETag(result.Workload.Revision)
	case result.Team != nil:
		c.setETag(result.Team.Revision)
	}
	return &result
}

func (a *API) submit(c *call, op engine.Op, actor string, render renderer) error {
	request, err := c.request(op, actor)
	if err != nil {
		return err
	}
	respond := func(out *engine.Outcome) error {
		committed, _ := a.committed.State()
		answer := render(c, out, committed)
		if err := c.abandoned(); err != nil { // the rendering may have stopped short
			return err
		}
		return c.respond(statusOf(out), answer)
	}
	if c.item != nil {
		c.item.request, c.item.answer = request, respond
		return nil
	}
	return a.onLeader(c, func(ctx context.Context) error {
		out, err := a.leader.Write(ctx, request)
		if err != nil {
			return err
		}
		if out.Refusal != nil {
			return out.Refusal
		}
		a.awaitRendering(c, out.Items())
		return respond(out)
	})
}

func statusOf(out *engine.Outcome) int {
	if out.Created {
		return http.StatusCreated
	}
	return http.StatusOK
}

func checkKey(key string) error {
	if len(key) > maxKeyBytes {
		return spec.Invalid(keyHeader, "is %d bytes long; the limit is %d", len(key), maxKeyBytes)
	}
	return nil
}

func (c *call) request(op engine.Op, actor string) (*engine.Request, error) {
	request := &engine.Request{Op: op, Actor: c.caller.Actor(actor), Token: c.caller.Token, DryRun: c.dryRun, Force: c.force}
	request.Target, request.Route, request.TTLOnly = c.r.Method+" "+c.r.URL.Path, c.route, c.ttlOnly
	var err error
	if request.IfMatch, err = c.precondition(); err != nil {
		return nil, err
	}
	ifMatch, key := c.r.Header.Get(ifMatchHeader), c.r.Header.Get(keyHeader)
	if err := checkKey(key); err != nil {
		return nil, err
	}
	if key != "" {
		body := c.body
		if c.fingerprinted != nil {
			body = c.fingerprinted
		}
		request.Key = hash(key, c.caller.KeySpace())
		request.Fingerprint = hash(fmt.Sprintln(c.r.Method, c.r.URL.Path, c.force, ifMatch), body)
	}
	return request, nil
}

func hash(text string, body []byte) state.Hash {
	h := sha256.New()
	h.Write([]byte(text))
	h.Write(body)
	return state.Hash(h.Sum(nil))
}

func (a *API) place(c *call) error {
	var w api.Workload
	if err := strictjson.Decode(c.body, &w); err != nil {
		return err
	}
	op, err := engine.ParsePlace(&w)
	if err != nil {
		return err
	}
	c.ensureKey()
	return a.submit(c, op, anonymous, func(c *call, out *engine.Outcome, committed *state.State) any {
		result := out.PlaceResult(committed)
		if !c.dryRun {
			c.w.Header().Set("Location", "/v1/workloads/"+result.Name)
		}
		return &result
	})
}

// register adds no key: a report is safe to repeat, and an unchanged one should write nothing. A conditional one
// gets a key, or its retry would be refused for the change that it made itself. So does one in a batch, or a retry
// would undo what came after it.
func (a *API) register(c *call) error {
	var report api.Report
	if err := c.decodeOptional(&report); err != nil {
		return err
	}
	parsed, err := spec.ParseReport(c.name, &report)
	if err != nil {
		return err
	}
	if err := checkAgentReport(c, parsed); err != nil {
		return err
	}
	if c.preconditionHeader() != "" || c.item != nil {
		c.ensureKey()
	}
	return a.submit(c, engine.Register{Name: c.name, Report: parsed}, agentActor(c.name), renderResult)
}

// report adds no key either: a report is safe to repeat, and one that changes nothing should write nothing.
func (a *API) report(c *call) error {
	var body api.HealthReports
	if err := strictjson.Decode(c.body, &body); err != nil {
		return err
	}
	op, err := engine.ParseReports(&body)
	if err != nil {
		return err
	}
	return a.submit(c, op, anonymous, renderResult)
}

// renew adds no key either, or a fleet's renewals would crowd out the keys that matter.
func (a *API) renew(c *call) error {
	if err := c.expectNoFields(); err != nil {
		return err
	}
	c.ttlOnly = prefersMinimal(c.r)
	return a.submit(c, engine.Renew{Name: c.name}, anonymous, func(c *call, out *engine.Outcome, committed *state.State) any {
		if c.ttlOnly {
			c.w.Header().Set("Preference-Applied", minimalAnswer)
		}
		return renderResult(c, out, committed)
	})
}

// minimalAnswer is the preference of RFC 7240 for a short answer.
const minimalAnswer = "return=minimal"

func prefersMinimal(r *http.Request) bool {
	for preference := range strings.SplitSeq(strings.Join(r.Header.Values("Prefer"), ","), ",") {
		if strings.EqualFold(strings.TrimSpace(preference), minimalAnswer) {
			return true
		}
	}
	return false
}
