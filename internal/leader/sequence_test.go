package leader_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/state"
)

type answers struct {
	outcomes []*engine.Outcome
	err      error
}

func (l *heldLog) writeAll(t *testing.T, requests ...*engine.Request) <-chan answers {
	answered := make(chan answers, 1)
	go func() {
		outcomes, err := l.leader.WriteAll(t.Context(), requests)
		answered <- answers{outcomes, err}
	}()
	return answered
}

func TestASequenceSharesOneEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _ := lead(t)
		answered := log.writeAll(t, request("put", "a", 1), request("delete", "missing", 2), request("delete", "a", 3))
		log.fates <- fate{commits: true}
		if a := <-answered; a.err != nil || a.outcomes[1].Refusal == nil || a.outcomes[2].Revision != 2 {
			t.Fatalf("got %+v", a)
		}
	})
}

func TestASequenceStopsAtAFailedEntryAndItsRetryFinishesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _ := lead(t)
		var requests []*engine.Request
		for i := range byte(30) {
			op, _ := enginetest.ParseOp("put", fmt.Sprint("w", i), fmt.Appendf(nil, `{"data": %q}`, strings.Repeat("x", 60<<10)))
			requests = append(requests, &engine.Request{Op: op, Key: state.Hash{i + 1}, IfMatch: new(uint64)})
		}
		answered := log.writeAll(t, requests...)
		log.fates <- fate{commits: true}
		log.fates <- fate{false, cluster.ErrNotAppended}
		log.commitAll()
		if st, _ := log.fsm.State(); !errors.Is((<-answered).err, leader.ErrUnknown) || st.Workload("w0") == nil || st.Workload("w29") != nil {
			t.Fatalf("only the first entry should have taken effect, and the outcome be unknown; the revision is %d", st.Revision)
		}

		answered = log.writeAll(t, requests...)
		log.commitAll()
		a := <-answered
		if a.err != nil {
			t.Fatal(a.err)
		}
		for i, out := range a.outcomes {
			if !out.Created || out.Revision != uint64(i+1) {
				t.Errorf("request %d got %+v", i, out)
			}
		}
	})
}

func TestASequenceGoesOnPastAPanicAndARiseInFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, _ := lead(t)
		panics := &engine.Request{Op: engine.PutWorkload{Name: "no-spec"}}
		answered := log.writeAll(t, request("put", "a", 1), panics, request("put", "b", 2), request("team", "ml", 3), request("put", "c", 4))
		log.commitAll()
		a := <-answered
		if a.err != nil || !errors.Is(a.outcomes[1].Refusal, api.CodeInternal) {
			t.Fatalf("got %+v", a)
		}
		for revision, i := range []int{0, 2, 3, 4} {
			if out := a.outcomes[i]; !out.Created || out.Revision != uint64(revision+1) {
				t.Errorf("request %d got %+v", i, out)
			}
		}
	})
}
