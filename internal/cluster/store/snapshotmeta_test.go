package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

// withSnapshot opens a store, and gives it a snapshot. It returns the snapshot's folder.
func withSnapshot(t *testing.T, dir string, index uint64, stop func(error)) (*Store, string) {
	t.Helper()
	s, err := Open(dir, stop)
	if err != nil {
		t.Fatal(err)
	}
	_, encoder := raft.NewInmemTransport("")
	members := raft.Configuration{Servers: []raft.Server{{ID: "s1/a", Address: "s1:1"}, {ID: "s2/b", Address: "s2:1", Suffrage: raft.Nonvoter}}}
	sink, err := s.Snapshots().Create(raft.SnapshotVersionMax, index, 3, members, 5, encoder)
	if err != nil {
		t.Fatal(err)
	}
	_, err = io.WriteString(sink, "the state")
	if err := errors.Join(err, sink.Close()); err != nil {
		t.Fatal(err)
	}
	return s, filepath.Join(dir, snapshotFolder, sink.ID())
}

func TestNoFlippedBitInASnapshotIsSentToAFollower(t *testing.T) {
	var stopped error
	s, folder := withSnapshot(t, t.TempDir(), 10, func(err error) { stopped = err })
	defer s.Close()
	want := s.NewestSnapshot()
	for _, name := range []string{"meta.json", metaSumFile, stateFile} {
		path := filepath.Join(folder, name)
		data, err := os.ReadFile(path)
		file, openErr := os.OpenFile(path, os.O_WRONLY, 0)
		if err := errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		for bit := range 8 * len(data) {
			data[bit/8] ^= 1 << (bit % 8)
			_, _ = file.WriteAt(data, 0)
			data[bit/8] ^= 1 << (bit % 8)
			stopped = nil
			listed, _ := s.Snapshots().List()
			got, content, err := s.Snapshots().Open(listed[0].ID)
			if err == nil {
				got.Peers = want.Peers // Raft no longer reads it
				if content.Close(); name != "meta.json" || !reflect.DeepEqual(*got, want) {
					t.Errorf("%s, bit %d: it would send %+v", name, bit, got)
				}
			} else if stopped == nil || !strings.Contains(stopped.Error(), "is damaged") {
				t.Errorf("%s, bit %d: got %v, and the server stopped with %v", name, bit, err, stopped)
			}
		}
		_, err = file.WriteAt(data, 0)
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

// A power loss can bring back a snapshot that had been deleted, or part of it.
func TestAnOlderSnapshotIsDeletedAndNeverTakenForTheNewest(t *testing.T) {
	for _, intact := range []bool{true, false} {
		dir, kept, stop := t.TempDir(), t.TempDir(), func(err error) { t.Error(err) }
		s, older := withSnapshot(t, dir, 9, stop)
		if err := errors.Join(os.CopyFS(kept, os.DirFS(older)), s.Close()); err != nil {
			t.Fatal(err)
		}
		s, newer := withSnapshot(t, dir, 10, stop)
		// The first release writes no checksum.
		err := errors.Join(s.Close(), os.CopyFS(older, os.DirFS(kept)), os.Remove(filepath.Join(newer, metaSumFile)))
		if !intact {
			err = errors.Join(err, os.WriteFile(filepath.Join(newer, "meta.json"), []byte("z"), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
		s, err = Open(dir, stop)
		if !intact {
			if err == nil || !strings.Contains(err.Error(), "is damaged") {
				t.Errorf("with the newer snapshot damaged: got %v", err)
			}
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(older); s.NewestSnapshot().Index != 10 || err == nil {
			t.Errorf("it uses %s, and looking for the older gave %v", s.NewestSnapshot().ID, err)
		}
		s.Close()
	}
}
