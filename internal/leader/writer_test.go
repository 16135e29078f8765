package leader_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/state"
)

// heldLog holds each entry until the test says what becomes of it.
type heldLog struct {
	leader.Log
	fsm   *enginetest.FSM
	fates chan fate
	// metered counts the revisions that the leader has said were committed.
	metered    atomic.Int64
	oldServers []string
	leader     *leader.Leader

	outputLock sync.Mutex
	output     strings.Builder
}

func (l *heldLog) logged() []string {
	l.outputLock.Lock()
	defer l.outputLock.Unlock()
	return strings.Split(l.output.String(), "\n")
}

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

type fate struct {
	commits bool
	err     error
}

func (*heldLog) Term() uint64                  { return 1 }
func (*heldLog) Barrier(context.Context) error { return nil }

func (*heldLog) FormedWithFormat(int) bool { return false }

func (l *heldLog) RaiseFormat(ctx context.Context, _ int, raise func(context.Context) error) ([]string, error) {
	if l.oldServers != nil {
		return l.oldServers, nil
	}
	return nil, raise(ctx)
}

func (*heldLog) Elected()              {}
func (*heldLog) Decided(time.Duration) {}

func (l *heldLog) Committed(batch *state.Batch, _ time.Duration) {
	l.metered.Add(int64(len(batch.Revisions)))
}

func (l *heldLog) Append(ctx context.Context, entry []byte) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case f := <-l.fates:
		if f.commits {
			if err, refused := l.fsm.Apply(&raft.Log{Term: 1, Data: entry}).(error); refused {
				return err
			}
		}
		return f.err
	}
}

type answer struct {
	*engine.Outcome
	err error
}

// lead starts a term. Its write returns once the request is answered or held.
func lead(t *testing.T) (log *heldLog, write func(*engine.Request) <-chan answer) {
	return leadFrom(t, state.New())
}

func leadFrom(t *testing.T, st *state.State) (log *heldLog, write func(*engine.Request) <-chan answer) {
	log = &heldLog{fsm: enginetest.NewFSM(t), fates: make(chan fate)}
	log.fsm.Publish(st)
	l := leader.New(leader.Config{Log: log, Members: log, Meter: log, FSM: log.fsm.FSM, Committed: log.fsm.Published, SuspectAfter: time.Hour, LostAfter: time.Hour, Logger: hclog.New(&hclog.LoggerOptions{Output: &log.output, Mutex: &log.outputLock})})
	log.leader = l
	go l.Lead(t.Context())
	synctest.Wait()
	return log, func(request *engine.Request) <-chan answer {
		answered := make(chan answer, 1)
		go func() {
			out, err := l.Write(t.Context(), request)
			answered <- answer{out, err}
		}()
		synctest.Wait()
		return answered
	}
}

func request(verb, name string, key byte) *engine.Request {
	op, _ := enginetest.ParseOp(verb, name, []byte("{}"))
	return &engine.Request{Op: op, Key: state.Hash{key}}
}

func TestNoAnswerLeavesBeforeAnEntryCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, write := lead(t)
		dryRun := request("put", "w", 0)
		dryRun.DryRun = true
		for _, r := range []*engine.Request{request("put", "w", 1), request("put", "w", 1), request("delete", "missing", 0), dryRun, nil} {
			answered := write(r)
			if len(answered) > 0 {
				t.Fatalf("%+v was answered with nothing committed", r)
			}
			log.fates <- fate{commits: true}
			if a := <-answered; a.err != nil {
				t.Fatal(a.err)
			}
		}
	})
}

func TestAFailedEntryIsForgottenAndItsRetryTakesEffectOnce(t *testing.T) {
	for _, c := range []struct {
		fate fate
		want error
	}{
		{fate{false, cluster.ErrNotAppended}, leader.ErrNotDone},
		{fate{false, raft.ErrLeadershipLost}, leader.ErrUnknown},
		{fate{true, raft.ErrLeadershipLost}, leader.ErrUnknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			log, write := lead(t)
			answered := write(request("put", "w", 1))
			log.fates <- c.fate
			if a := <-answered; !errors.Is(a.err, c.want) {
				t.Fatalf("%+v: got %v", c.fate, a.err)
			}
			answered = write(request("put", "w", 1))
			log.fates <- fate{commits: true}
			a := <-answered
			if st, _ := log.fsm.State(); a.err != nil || !a.Created || st.Revision != 1 || st.Workload("w") == nil {
				t.Fatalf("%+v: the retry got %+v, %v at revision %d", c.fate, a.Outcome, a.err, st.Revision)
			}
			if metered := log.metered.Load(); metered > 1 || metered == 0 && !c.fate.commits {
				t.Fatalf("%+v: one revision was metered as %d", c.fate, metered)
			}
		})
	}
}

func TestARequestThatPanicsIsRefusedAndTheLeaderCarriesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, write := lead(t)
		if a := <-write(&engine.Request{Op: engine.PutWorkload{Name: "no-spec"}}); !errors.Is(a.err, api.CodeInternal) {
			t.Fatalf("got %v", a.err)
		}
		answered := write(request("put", "w", 0))
		log.fates <- fate{commits: true}
		if a := <-answered; a.err != nil || a.Revision != 1 {
			t.Fatalf("got %+v, %v", a.Outcome, a.err)
		}
	})
}

func TestWhatIsDecidedBehindAnEntryDependsOnIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, write := lead(t)
		first, read := write(request("put", "a", 1)), write(nil)
		log.fates <- fate{commits: true}
		<-first
		behind := write(request("put", "b", 2))
		log.fates <- fate{commits: true}
		if a := <-read; a.err != nil || a.Revision != 1 {
			t.Fatalf("a read got %+v, %v; it must cover the write that was in flight, which others can see", a.Outcome, a.err)
		}
		last := write(request("delete", "b", 3))
		log.fates <- fate{false, raft.ErrLeadershipLost}
		if a, b := <-behind, <-last; !errors.Is(a.err, leader.ErrUnknown) || !errors.Is(b.err, leader.ErrNotDone) {
			t.Fatalf("a failed entry gave %v, and what was decided on top of it %v", a.err, b.err)
		}
	})
}

func TestALeaseOutlastsAStalledWriter(t *testing.T) {
	t.Run("waiting for the log", func(t *testing.T) { stallWithALease(t, 0) })
	t.Run("with a full batch, so that it leaves its queue alone", func(t *testing.T) { stallWithALease(t, 16) })
}

// stallWithALease holds an entry for longer than a ttl, with some bulky requests and a renewal behind it.
func stallWithALease(t *testing.T, bulky int) {
	synctest.Test(t, func(t *testing.T) {
		const ttl = 10 * time.Second
		log, write := lead(t)
		commitFor := func(d time.Duration) {
			for end := time.After(d); ; {
				select {
				case log.fates <- fate{commits: true}:
				case <-end:
					return
				}
			}
		}
		leased := func() bool {
			st, _ := log.fsm.State()
			return st.Workload("leased") != nil
		}
		op, _ := enginetest.ParseOp("put", "leased", []byte(`{"ttl": "10s"}`))
		write(&engine.Request{Op: op})
		commitFor(time.Second)

		write(request("put", "stuck", 0))
		for i := range bulky {
			op, _ := enginetest.ParseOp("put", fmt.Sprint("bulky", i), fmt.Appendf(nil, `{"data": %q}`, strings.Repeat("x", 60<<10)))
			write(&engine.Request{Op: op})
		}
		time.Sleep(ttl / 2)
		renewal := write(&engine.Request{Op: engine.Renew{Name: "leased"}})
		time.Sleep(3 * ttl)
		commitFor(time.Second)
		if a := <-renewal; a.err != nil || a.Refusal != nil {
			t.Fatalf("a renewal that was sent in time got %+v, %v", a.Outcome, a.err)
		}
		if !leased() {
			t.Fatal("the lease ran out while its holder waited for the answer to a renewal")
		}
		if commitFor(ttl + time.Second); leased() {
			t.Fatal("the lease never ran out")
		}
	})
}
