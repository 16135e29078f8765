package fsm_test

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// BenchmarkRestart loads 10,000 hosts, 100,000 workloads, 500,000 placements and as many idempotency keys from a snapshot,
// and then a log of 16 MiB in which small jobs come and go.
func BenchmarkRestart(b *testing.B) {
	l, keys := enginetest.New(b), 0
	do := func(op engine.Op, err error) {
		keys++
		key := sha256.Sum256(fmt.Append(nil, keys))
		if out := l.Engine.Do(l.Now, &engine.Request{Op: op, Key: state.Hash(key[:])}); err != nil || out.Refusal != nil {
			b.Fatal(err, out.Refusal)
		}
	}
	job := func(replicas int) api.Workload {
		keys++
		return api.Workload{
			Name: fmt.Sprint("job-", keys), Replicas: &replicas, Resources: api.Resources{"cpu": "500m", "memory": "1Gi"},
			MaxPer: map[string]int{"host": 1}, Rules: []api.Rule{{Host: fmt.Sprint("role=r", keys%4)}},
		}
	}
	var body api.Apply
	for i := range 10_000 {
		labels := map[string]string{"zone": fmt.Sprint("z", i%10), "role": fmt.Sprint("r", i/10%4)}
		body.Hosts = append(body.Hosts, api.Host{Name: fmt.Sprint("h", i), Agentless: true, Resources: api.Resources{"cpu": "64", "memory": "256Gi"}, Labels: labels})
	}
	for range 100 {
		for range 1000 {
			body.Workloads = append(body.Workloads, job(5))
		}
		do(engine.ParseApply(&body))
		body = api.Apply{}
	}
	for l.Engine.Scheduler().State().ReceiptCount() < 500_000 {
		do(engine.ReleaseBrake{}, nil)
	}
	var log []*raft.Log
	committed := l.State()
	commit := func() (size int) {
		result := l.Engine.Scheduler().State()
		entry, err := l.FSM.Propose(1, committed, l.Engine.TakeBatch(), result)
		if err != nil {
			b.Fatal(err)
		}
		l.Engine.Rebase(result.Fork())
		committed, log = result, append(log, &raft.Log{Term: 1, Data: entry})
		return len(entry)
	}
	commit()
	var snapshot bytes.Buffer
	if err := fsm.WriteSnapshot(&snapshot, committed); err != nil {
		b.Fatal(err)
	}
	log = nil
	for size := 0; size < 16<<20; size += commit() {
		for range 4 {
			w := job(1)
			do(engine.ParsePlace(&w))
			do(engine.DeleteWorkload{Name: w.Name}, nil)
		}
	}
	l, committed = nil, nil // or the collector would go through that state too
	var machine *fsm.FSM
	restore := func(b *testing.B) {
		machine = fsm.New(state.NewPublished(), func(err error) { b.Fatal(err) })
		if err := machine.Restore(io.NopCloser(bytes.NewReader(snapshot.Bytes()))); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("snapshot", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			restore(b)
		}
	})
	b.Run("log", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			b.StopTimer()
			restore(b)
			b.StartTimer()
			for batch := range slices.Chunk(log, raft.DefaultConfig().MaxAppendEntries) {
				if failure := cmp.Or(machine.ApplyBatch(batch)...); failure != nil {
					b.Fatal(failure)
				}
			}
		}
	})
}
