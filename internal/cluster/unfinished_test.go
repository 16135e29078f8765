package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
)

func TestSnapshotCutOffByACrashIsRemoved(t *testing.T) {
	config := Config{DataDir: t.TempDir()}
	crashed, err := openStore(config)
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

	restarted, err := openStore(config)
	if err != nil {
		t.Fatal(err)
	}
	defer restarted.Close()
	left, err := os.ReadDir(filepath.Join(config.DataDir, "snapshots"))
	if err != nil || len(left) != 1 || left[0].Name() != finished.ID() {
		t.Fatalf("the directory has %v, %v; want only %s", left, err, finished.ID())
	}
}
