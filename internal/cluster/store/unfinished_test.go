package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
)

func TestSnapshotCutOffByACrashIsRemoved(t *testing.T) {
	dir, stop := t.TempDir(), func(err error) { t.Error(err) }
	crashed, err := Open(dir, stop)
	if err != nil {
		t.Fatal(err)
	}
	finished, err := crashed.snapshots.Create(raft.SnapshotVersionMax, 10, 1, raft.Configuration{}, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = crashed.snapshots.Create(raft.SnapshotVersionMax, 20, 1, raft.Configuration{}, 1, nil)
	if err := errors.Join(err, finished.Close(), crashed.Close()); err != nil {
		t.Fatal(err)
	}

	restarted, err := Open(dir, stop)
	if err != nil {
		t.Fatal(err)
	}
	defer restarted.Close()
	left, err := os.ReadDir(filepath.Join(dir, "snapshots"))
	if err != nil || len(left) != 1 || left[0].Name() != finished.ID() {
		t.Fatalf("the directory has %v, %v; want only %s", left, err, finished.ID())
	}
}
