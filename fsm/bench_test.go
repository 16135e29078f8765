package fsm_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/state"
)

// BenchmarkCodec encodes and decodes 200 hosts and 1,000 workloads that have resources, a port and a cap.
func BenchmarkCodec(b *testing.B) {
	l := enginetest.New(b)
	for i := range 200 {
		l.Do(fmt.Sprintf("register h%d {labels: {zone: z%d, role: web}, resources: {cpu: 64, memory: 256Gi}}", i, i%3))
	}
	for i := range 1000 {
		l.Do(fmt.Sprintf("key=%d place w%d {replicas: 3, labels: {app: web}, resources: {cpu: 1, memory: 1Gi}, ports: [%d], maxPer: {host: 1}}", i, i, 1000+i))
	}
	empty, batch, result := l.State(), l.Engine.TakeBatch(), l.Engine.Scheduler().State()
	entry, err := l.FSM.Propose(1, empty, batch, result)
	var snapshot bytes.Buffer
	if err == nil {
		err = fsm.WriteSnapshot(&snapshot, result)
	}
	if err != nil {
		b.Fatal(err)
	}
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"Propose", func() error { _, err := l.FSM.Propose(1, empty, batch, result); return err }},
		{"Apply", func() error {
			err, _ := enginetest.NewFSM(b).Apply(&raft.Log{Term: 1, Data: entry}).(error)
			return err
		}},
		{"WriteSnapshot", func() error { return fsm.WriteSnapshot(io.Discard, result) }},
		{"ReadSnapshot", func() error { return fsm.ReadSnapshot(bytes.NewReader(snapshot.Bytes()), state.New()) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := step.run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
