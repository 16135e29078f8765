package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func selecting(text string, args ...any) view.Filter {
	return view.Filter{Selector: must(spec.ParseSelector(fmt.Sprintf(text, args...)))}
}

// server is a Hub, and the committed state that a test adds revisions to.
type server struct {
	*Hub
	t testing.TB
}

func newServer(t testing.TB) server { return server{NewHub(state.NewPublished()), t} }

func (s server) state() *state.State {
	st, _ := s.committed.State()
	return st
}

// commit publishes one state. With no revision, it is what a read does.
func (s server) commit(revisions ...*state.Revision) {
	st := s.state().Fork()
	for _, r := range revisions {
		r.Number, r.Actor = st.Revision+1, "test"
		st.Record(r, st.Counters)
	}
	s.committed.Publish(st)
}

func workloadChanged(name string, labels map[string]string) state.Event {
	w := &state.Workload{Name: name}
	w.Spec.Labels = spec.LabelsOf(labels)
	w.Derive()
	return state.Event{Type: state.WorkloadChanged, Workload: w}
}

// applied is a revision that declares the workloads wN, of the team tN, and places each on the host hN.
func applied(from, to int) *state.Revision {
	r := new(state.Revision)
	for i := from; i < to; i++ {
		name := fmt.Sprint("w", i)
		r.Events = append(r.Events, workloadChanged(name, map[string]string{"env": "prod", "team": fmt.Sprint("t", i)}),
			state.Event{Type: state.Placed, Placement: &state.Placement{ID: uint64(i + 1), Workload: name, Host: fmt.Sprint("h", i)}})
	}
	return r
}

// ofSize is a revision that concerns no filter.
func ofSize(bytes int) *state.Revision {
	return &state.Revision{Events: []state.Event{{Message: strings.Repeat("x", bytes)}}}
}

// narrowFilters are the kinds of filter that concern only the Nth part of applied.
var narrowFilters = map[string]func(int) view.Filter{
	"host":     func(i int) view.Filter { return view.Filter{Host: fmt.Sprint("h", i)} },
	"workload": func(i int) view.Filter { return view.Filter{Workload: fmt.Sprint("w", i)} },
	"selector": func(i int) view.Filter { return selecting("env=prod,team=t%d", i) },
	"host and selector": func(i int) view.Filter {
		return view.Filter{Host: fmt.Sprint("h", i), Selector: selecting("env=prod").Selector}
	},
}

// watcher is the far end of a Stream.
type watcher struct {
	wakeUps atomic.Int32
	ended   atomic.Bool
	stall   chan struct{} // if set, writes wait for it to close

	mu       sync.Mutex
	received bytes.Buffer
}

func (w *watcher) Write(p []byte) (int, error) {
	if w.stall != nil {
		<-w.stall
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.received.Write(p)
}

func (*watcher) Flush() error { return nil }

func (w *watcher) text() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.received.String()
}

// follow runs in a synctest bubble, which fails if any goroutine outlasts the test.
func (s server) follow(w *watcher, filter view.Filter, after uint64, token string) *watcher {
	go func() {
		defer w.ended.Store(true)
		s.Stream(w, view.Reader{}, filter, after).Follow(s.t.Context(), Conditions{Token: token, Check: func() (<-chan struct{}, bool) {
			w.wakeUps.Add(1)
			return nil, true
		}})
	}()
	return w
}

func TestOnlyTheWatchersThatARevisionConcernsAreWoken(t *testing.T) {
	for kind, filter := range narrowFilters {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t)
			var watchers []*watcher
			for i := range 200 {
				watchers = append(watchers, s.follow(new(watcher), filter(i), 0, fmt.Sprint("a", i)))
			}
			synctest.Wait()
			for _, revisions := range [][]*state.Revision{
				nil, {applied(0, 1)}, nil, {applied(1, 100)},
				{{Events: []state.Event{{Type: state.TokenRevoked, Token: &state.Token{Name: "a100"}}}}},
			} {
				s.commit(revisions...)
				synctest.Wait()
			}
			for i, w := range watchers {
				wantWakeUps, wantLines := 0, 0
				if i <= 100 {
					wantWakeUps = 1
				}
				if i < 100 {
					wantLines = 1
				}
				if woken := int(w.wakeUps.Load()) - 1; woken != wantWakeUps || strings.Count(w.text(), "\n") != wantLines {
					t.Fatalf("%s: watcher %d was woken %d times, and got %q", kind, i, woken, w.text())
				}
			}
		})
	}
}

func TestANarrowFilterLooksOnlyAtWhatItMatches(t *testing.T) {
	s := newServer(t)
	revisions := []*state.Revision{applied(0, 3000)}
	for i := range 3000 {
		revisions = append(revisions, applied(i, i+1))
	}
	s.commit(revisions...)
	for kind, filter := range narrowFilters {
		events, searched := 0, []uint64{}
		for candidates := range s.history.prepare(revisions[0]).index().candidates(filter(1500)) {
			events += len(candidates)
		}
		for after := uint64(0); after < s.state().Revision; {
			var numbers []uint64
			numbers, after = s.history.search(s.state(), filter(1500), after)
			searched = append(searched, numbers...)
		}
		if events > 2 || !slices.Equal(searched, []uint64{1, 1502}) {
			t.Errorf("%s: it looks at %d events of the large revision, and at the revisions %v", kind, events, searched)
		}
		registry := newRegistry()
		for i := range 3000 {
			registry.add(&subscriber{filter: filter(i)})
		}
		if topics := registry.candidates(s.history.prepare(revisions[7]).index()); len(topics) > 2 {
			t.Errorf("%s: a small revision is tested against %d filters", kind, len(topics))
		}
	}
}

func TestALargeRevisionIsEncodedOnce(t *testing.T) {
	s := newServer(t)
	s.commit(applied(0, 1000))
	w := new(watcher)
	allocations := testing.AllocsPerRun(5, func() {
		w.received.Reset()
		if err := s.Stream(w, view.Reader{}, view.Filter{}, 0).CatchUp(t.Context(), s.state()); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 200 || strings.Count(w.text(), `"type"`) != 2000 {
		t.Errorf("a second watcher cost %v allocations, and got %d bytes", allocations, len(w.text()))
	}
}

func TestAQuietWatcherKeepsUpWithoutBeingWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		w := s.follow(new(watcher), view.Filter{Host: "h0"}, 0, "")
		for range 5 {
			synctest.Wait()
			s.commit(ofSize(12 << 20))
		}
		time.Sleep(keepAliveEvery)
		synctest.Wait()
		if s.state().Horizon() == 0 || w.text() != "{\"revision\":5}\n" || w.wakeUps.Load() != 2 {
			t.Fatalf("after %d wake-ups it has %q", w.wakeUps.Load(), w.text())
		}
		if kept := s.history.large.Len(); kept > 3 {
			t.Errorf("%d revisions are cached, and the state keeps 2", kept)
		}
		s.commit(applied(0, 1))
		synctest.Wait()
		if !strings.Contains(w.text(), `"placed"`) {
			t.Errorf("it got %q", w.text())
		}
		time.Sleep(2 * cacheLifetime)
		synctest.Wait()
		if kept := s.history.large.Len(); kept > 0 {
			t.Errorf("%d revisions are still cached on an idle server", kept)
		}
	})
}

func TestSlowWatchersHoldUpNobodyAndEndOnAWholeLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, stall := newServer(t), make(chan struct{})
		var slow []*watcher
		for range cap(s.turns) + 1 {
			slow = append(slow, s.follow(&watcher{stall: stall}, view.Filter{Host: "h0"}, 0, ""))
		}
		fast := s.follow(new(watcher), view.Filter{Host: "h0"}, 0, "")
		for range 5 {
			synctest.Wait()
			s.commit(ofSize(20<<20), applied(0, 1))
		}
		synctest.Wait()
		if lines := strings.Count(fast.text(), "\n"); lines != 5 || fast.ended.Load() {
			t.Errorf("the fast watcher got %d lines", lines)
		}
		close(stall)
		synctest.Wait()
		for _, w := range slow {
			if !w.ended.Load() || !strings.HasPrefix(fast.text(), w.text()) || !strings.HasSuffix(w.text(), "\n") {
				t.Errorf("a slow watcher got %q; ended: %v", w.text(), w.ended.Load())
			}
		}
	})
}

func TestARevisionThatIsPushedOutAtOnceStillReachesABusyWatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, huge := newServer(t), applied(0, 1)
		huge.Events = append(huge.Events, ofSize(40<<20).Events...)
		w := s.follow(&watcher{stall: make(chan struct{})}, view.Filter{Host: "h0"}, 0, "")
		for _, r := range []*state.Revision{applied(0, 1), huge, applied(0, 1)} {
			synctest.Wait()
			s.commit(r)
		}
		synctest.Wait()
		close(w.stall)
		synctest.Wait()
		if strings.Count(w.text(), "\n") != 3 || w.ended.Load() {
			t.Errorf("it got %q; ended: %v", w.text(), w.ended.Load())
		}
	})
}

func TestARestoreEndsEveryStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		w := s.follow(new(watcher), view.Filter{Host: "h0"}, 0, "")
		synctest.Wait()
		s.committed.Publish(must(s.state().Resumed("c", s.state().Counters, time.Now())))
		synctest.Wait()
		if !w.ended.Load() || len(s.registry.topics)+len(s.registry.byAnchor)+len(s.registry.byToken) > 0 || s.dispatched != nil {
			t.Errorf("ended: %v; left behind: %+v", w.ended.Load(), s.registry)
		}
	})
}

func TestAStreamEndsWhenItsCheckFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, recheck, expires := newServer(t), make(chan struct{}), time.Now().Add(7*time.Second)
		time.AfterFunc(time.Second, func() { close(recheck) })
		for _, c := range []struct {
			check func() (<-chan struct{}, bool)
			lasts time.Duration
		}{
			{func() (<-chan struct{}, bool) { return recheck, time.Until(expires) > 6*time.Second }, time.Second},
			{func() (<-chan struct{}, bool) { return nil, time.Now().Before(expires) }, 2 * keepAliveEvery},
		} {
			began := time.Now()
			s.Stream(new(watcher), view.Reader{}, view.Filter{Host: "h0"}, 0).Follow(t.Context(), Conditions{Check: c.check})
			if lasted := time.Since(began); lasted != c.lasts {
				t.Errorf("it lasted %v, not %v", lasted, c.lasts)
			}
		}
	})
}

func TestCatchingUpStopsWhenItsCallerHasGone(t *testing.T) {
	s, w := newServer(t), new(watcher)
	s.commit(applied(0, 1000))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Stream(w, view.Reader{}, view.Filter{}, 0).CatchUp(ctx, s.state()); !errors.Is(err, context.Canceled) || w.text() != "" || len(s.turns) > 0 {
		t.Errorf("got %v, %d bytes, and %d turns are held", err, len(w.text()), len(s.turns))
	}
}

func TestBarrierReleasesEachReadAtItsRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		barrier := NewBarrier(s.committed)
		var released atomic.Uint64
		for revision := range uint64(4) {
			go func() {
				if st := must(barrier.Await(t.Context(), revision)); st.Revision < revision {
					t.Errorf("a read of revision %d got %d", revision, st.Revision)
				}
				released.Add(1)
			}()
		}
		for range 4 {
			synctest.Wait()
			if got := released.Load(); got != s.state().Revision+1 {
				t.Fatalf("at revision %d, %d reads are released", s.state().Revision, got)
			}
			s.commit(applied(0, 1))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := barrier.Await(ctx, 100); !errors.Is(err, context.DeadlineExceeded) || barrier.waiting.Len() > 0 {
			t.Errorf("got %v, with %d revisions still awaited", err, barrier.waiting.Len())
		}
	})
}

// random draws filters and revisions from a small world, so that they often meet.
type random struct{ *rand.Rand }

func (r random) name(prefix string) string { return fmt.Sprint(prefix, r.IntN(8)) }

func (r random) labels() map[string]string {
	labels := map[string]string{}
	for range r.IntN(3) {
		labels[fmt.Sprint("k", r.IntN(3))] = r.name("")
	}
	return labels
}

func (r random) filter() (f view.Filter) {
	if r.IntN(3) == 0 {
		f.Host = r.name("h")
	}
	if r.IntN(4) == 0 {
		f.Workload = r.name("w")
	}
	forms := []string{"K=V", "K=V", "K!=V", "K", "!K", "K in (V,3)", "K notin (V,3)", "K>V", "berth/workload=wV"}
	text := ""
	for range r.IntN(4) {
		if text != "" {
			text += []string{",", " || "}[r.IntN(2)]
		}
		text += strings.NewReplacer("K", fmt.Sprint("k", r.IntN(3)), "V", r.name("")).Replace(forms[r.IntN(len(forms))])
	}
	if text != "" {
		f.Selector = selecting("%s", text).Selector
	}
	return f
}

func (r random) revision() *state.Revision {
	revision, count := new(state.Revision), 1+r.IntN(3)
	if r.IntN(50) == 0 {
		count = 64 + r.IntN(300)
	}
	for range count {
		workload := workloadChanged(r.name("w"), r.labels())
		placement := &state.Placement{ID: r.Uint64N(1000), Workload: workload.Workload.Name, Host: r.name("h")}
		host := &state.Host{Name: r.name("h"), Visible: spec.LabelsOf(r.labels())}
		events := []state.Event{
			workload,
			{Type: state.HostChanged, Host: host},
			{Type: state.Placed, Placement: placement},
			{Type: state.Removed, Placement: placement},
			{Type: state.Moved, Placement: placement, From: &state.Placement{Workload: placement.Workload, Host: r.name("h")}},
			{Type: state.TokenCreated, Token: &state.Token{Name: r.name("a")}},
			{Message: "no object"},
		}
		revision.Events = append(revision.Events, events[r.IntN(len(events))])
		owners := []state.Owner{
			{Name: placement.Workload, Visible: workload.Workload.Visible},
			state.FormerWorkloadLabels(workloadChanged(placement.Workload, r.labels()).Workload),
			state.FormerHostLabels(&state.Host{Name: host.Name, Visible: spec.LabelsOf(r.labels())}),
		}
		revision.Owners = append(revision.Owners, owners[:1+r.IntN(len(owners))]...)
	}
	return revision
}

// Watchers join at any time and from any position, while revisions are being committed.
func TestStreamsSendWhatTheNaiveFilterPicks(t *testing.T) {
	type subscription struct {
		*watcher
		filter view.Filter
		after  uint64
	}
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			r, s := random{rand.New(rand.NewPCG(seed, 0))}, newServer(t)
			var all []subscription
			for s.state().Revision < blockSize+300 {
				var batch []*state.Revision
				for range r.IntN(8) {
					batch = append(batch, r.revision())
				}
				s.commit(batch...)
				if r.IntN(6) == 0 {
					filter, after := r.filter(), r.Uint64N(s.state().Revision+5)
					all = append(all, subscription{s.follow(new(watcher), filter, after, ""), filter, after})
				}
				if r.IntN(3) == 0 {
					synctest.Wait()
				}
			}
			synctest.Wait()
			for _, sub := range all {
				var want []byte
				for revision := range s.state().RevisionsAfter(sub.after) {
					if line := view.Revision(revision, sub.filter); len(line.Events) > 0 {
						want = append(append(want, must(json.Marshal(&line, encoding))...), '\n')
					}
				}
				if got := sub.text(); got != string(want) || sub.ended.Load() {
					t.Fatalf("seed %d, %+v after %d: got %d lines, want %d", seed, idOf(sub.filter), sub.after, strings.Count(got, "\n"), bytes.Count(want, []byte("\n")))
				}
			}
		})
	}
}

// lineCounter marks each line that it is sent as done.
type lineCounter struct{ *sync.WaitGroup }

func (c lineCounter) Write(p []byte) (int, error) {
	c.Add(-bytes.Count(p, []byte("]}\n")))
	return len(p), nil
}

func (lineCounter) Flush() error { return nil }

// BenchmarkApply times a revision of N workloads, until each of N narrow watchers has its line.
func BenchmarkApply(b *testing.B) {
	for _, kind := range []string{"host", "workload", "selector"} {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				s, events := newServer(b), applied(0, n).Events
				var following, lines sync.WaitGroup
				ctx, stop := context.WithCancel(b.Context())
				for i := range n {
					stream := s.Stream(lineCounter{&lines}, view.Reader{}, narrowFilters[kind](i), 0)
					following.Go(func() { stream.Follow(ctx, Conditions{Check: func() (<-chan struct{}, bool) { return nil, true }}) })
				}
				round := func() {
					lines.Add(n)
					s.commit(&state.Revision{Events: events})
					lines.Wait()
				}
				round() // by the end of which all have subscribed
				for b.Loop() {
					round()
				}
				stop()
				following.Wait()
			})
		}
	}
}
