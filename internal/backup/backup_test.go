package backup

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/state"
	"github.com/berth/berth/internal/view"
)

func sample(t testing.TB) *Backup {
	t.Helper()
	op, err := engine.ParseApply(&api.Apply{
		Hosts: []api.Host{
			{Name: "h1", Agentless: true, Labels: map[string]string{"zone": "a"}, Resources: api.Resources{"cpu": "4"}},
			{Name: "h2", Agentless: true, Labels: map[string]string{"zone": "b"}, Resources: api.Resources{"cpu": "4"}, Taints: []string{"t:NoSchedule"}},
		},
		Workloads: []api.Workload{
			{Name: "db", Ports: []api.Port{"5432"}, Resources: api.Resources{"cpu": "1"}, Rules: []api.Rule{{Host: "zone=a"}}},
			{Name: "web", Replicas: new(3), Tolerations: []string{"*"}, MaxPer: map[string]int{"zone": 2}, Rules: []api.Rule{{Apart: "berth/workload=db"}}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	e, now := engine.New(state.New(), engine.Options{}), time.Unix(1_800_000_000, 0).UTC()
	if out := e.Do(now, &engine.Request{Op: op, Key: state.Hash{1}}); out.Refusal != nil {
		t.Fatal(out.Refusal)
	}
	if err := e.Scheduler().State().AddToken(&state.Token{Name: "h1", Role: api.TokenAgent, Host: "h1", Expires: 1}); err != nil {
		t.Fatal(err)
	}
	return &Backup{Header{Cluster: "c1", Taken: now, Version: "test"}, e.Scheduler().State()}
}

func encode(t testing.TB, b *Backup) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := b.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestBackupReadsAsItWasWritten(t *testing.T) {
	written := sample(t)
	read, err := Read(bytes.NewReader(encode(t, written)))
	if err != nil {
		t.Fatal(err)
	}
	want, _ := fsm.Digest(written.State)
	if got, _ := fsm.Digest(read.State); got != want || read.Header != written.Header || read.State.PlacementCount() != 3 || read.State.ReceiptCount() != 1 {
		t.Errorf("read %+v, with %d placements and %d receipts", read.Header, read.State.PlacementCount(), read.State.ReceiptCount())
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	whole := encode(t, sample(t))
	for i := range whole {
		if _, err := Read(bytes.NewReader(whole[:i])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("cut to %d of %d bytes: %v", i, len(whole), err)
		}
		changed := slices.Clone(whole)
		changed[i] ^= 1
		if _, err := Read(bytes.NewReader(changed)); err == nil {
			t.Fatalf("a change to byte %d went unnoticed", i)
		}
	}
	if _, err := Read(bytes.NewReader(append(whole, 0))); err == nil {
		t.Error("a byte past the end went unnoticed")
	}
}

func TestBackupThatBreaksAHardRuleIsRefused(t *testing.T) {
	b := sample(t)
	b.State.AddPlacement(&state.Placement{ID: 99, Workload: "web", Replica: 2, Host: "h1"})
	if _, err := Read(bytes.NewReader(encode(t, b))); err == nil || !strings.Contains(err.Error(), "breaks a hard rule") {
		t.Errorf("web beside db: %v", err)
	}
}

// FuzzRead tries each input as a file, and as the content of one with good checksums. What is
// accepted must be fit to serve and to schedule on.
func FuzzRead(f *testing.F) {
	whole := encode(f, sample(f))
	start := whole[:len(magic)+1]
	content, err := io.ReadAll(newFrameReader(bytes.NewReader(whole[len(start):])))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Add(content)
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, file := range [][]byte{input, withChecksums(start, input)} {
			b, err := Read(bytes.NewReader(file))
			if err != nil {
				continue
			}
			if _, err := Read(bytes.NewReader(encode(t, b))); err != nil {
				t.Fatalf("a backup that was accepted does not survive being written again: %v", err)
			}
			for h := range b.State.Hosts() {
				view.Of(b.State).Host(h)
			}
			for w := range b.State.Workloads() {
				view.Of(b.State).Workload(w)
				view.Of(b.State).History(w)
			}
			engine.New(b.State, engine.Options{}).WorkOnBacklog(b.Taken)
		}
	})
}

func TestABackupHasItsClustersFormat(t *testing.T) {
	for format := 1; format <= state.MaxFormat; format++ {
		b := sample(t)
		b.State.RaiseFormat(format)
		file := encode(t, b)
		if read, err := Read(bytes.NewReader(file)); err != nil || read.State.Format() != format || int(file[len(magic)]) != format {
			t.Errorf("format %d was written as %d: %v", format, file[len(magic)], err)
		}
		for claimed := range byte(state.MaxFormat + 2) {
			file[len(magic)] = claimed
			_, err := Read(bytes.NewReader(file))
			if (err == nil) != (int(claimed) == format) || claimed > state.MaxFormat && !strings.Contains(err.Error(), "use a newer build") {
				t.Errorf("format %d marked as %d: %v", format, claimed, err)
			}
		}
	}
}

func TestABackupWithAnUnknownValueAsksForANewerBuild(t *testing.T) {
	whole := encode(t, sample(t))
	content, err := io.ReadAll(newFrameReader(bytes.NewReader(whole[len(magic)+1:])))
	if err != nil {
		t.Fatal(err)
	}
	for known, novel := range map[string]string{"tcp": "qic", "apart": "aloof", "NoSchedule": "NoSuchKind", "agent": "robot"} {
		file := withChecksums(whole[:len(magic)+1], bytes.ReplaceAll(content, []byte(known), []byte(novel)))
		if _, err := Read(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), `"`+novel+`", which this build does not know; use a newer build`) {
			t.Errorf("%s: %v", novel, err)
		}
	}
}

// withChecksums returns a file that has some content in good frames.
func withChecksums(start, content []byte) []byte {
	file := bytes.NewBuffer(slices.Clone(start))
	frames := newFrameWriter(file)
	_, _ = frames.Write(content)
	_ = frames.Close()
	return file.Bytes()
}
