package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	snapshotFolder = "snapshots"
	// unfinishedSuffix is Raft's, for a snapshot that is being written.
	unfinishedSuffix = ".tmp"
	// An older snapshot is no use: the log that would bring it up to date has been compacted.
	keptSnapshots = 1
)

// snapshotStore stops the server when a snapshot cannot be written or read. Raft would only log it,
// and the log would grow for ever.
type snapshotStore struct {
	raft.SnapshotStore
	store *Store
	// latest spares the disk a read for each append.
	latest     atomic.Pointer[raft.SnapshotMeta]
	refreshing sync.Mutex
}

func openSnapshots(s *Store) (*snapshotStore, error) {
	files, err := raft.NewFileSnapshotStoreWithLogger(s.dir, keptSnapshots, hclog.NewNullLogger())
	if err != nil {
		return nil, fmt.Errorf("open the snapshots in %s: %w", s.dir, err)
	}
	finished, err := discardUnfinished(filepath.Join(s.dir, snapshotFolder))
	if err != nil {
		return nil, err
	}
	snapshots := &snapshotStore{SnapshotStore: files, store: s}
	snapshots.latest.Store(new(raft.SnapshotMeta))
	snapshots.refresh()
	if finished == 0 {
		return snapshots, nil
	}
	id := snapshots.latest.Load().ID
	if id == "" {
		return nil, damaged(s.dir, errors.New("its snapshot has no readable meta.json"))
	}
	_, content, err := files.Open(id) // which checks it
	if err != nil {
		return nil, damaged(s.dir, fmt.Errorf("snapshot %s: %w", id, err))
	}
	return snapshots, content.Close()
}

// discardUnfinished deletes what a crash during a snapshot left behind, and counts the rest.
func discardUnfinished(folder string) (finished int, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), unfinishedSuffix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		} else if entry.IsDir() {
			finished++
		}
	}
	return finished, err
}

// Snapshots returns Raft's SnapshotStore.
func (s *Store) Snapshots() raft.SnapshotStore { return s.snapshots }

// NewestSnapshot describes the snapshot. It is the zero value if there is none.
func (s *Store) NewestSnapshot() raft.SnapshotMeta { return *s.snapshots.latest.Load() }

func (s *snapshotStore) refresh() {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	if list, err := s.List(); err == nil && len(list) > 0 {
		s.latest.Store(list[0])
	}
}

// isTransient reports whether the process ran out of file descriptors, which is no fault of the disk.
func isTransient(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// written passes on the result of a write, and stops the server if the disk is at fault.
func (s *snapshotStore) written(err error) error {
	if err == nil || isTransient(err) {
		return err
	}
	return s.store.write(func() error { return err })
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, t raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, t)
	if err != nil {
		return nil, s.written(err)
	}
	// Raft syncs the snapshot's files and the name of its folder, but not the names in that folder.
	if err := syncDir(filepath.Join(s.store.dir, snapshotFolder, sink.ID()+unfinishedSuffix)); err != nil {
		return nil, errors.Join(s.written(err), sink.Cancel())
	}
	return snapshotSink{sink, s}, nil
}

func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, content, err := s.SnapshotStore.Open(id)
	// A snapshot that is missing has just been replaced by a newer one.
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !isTransient(err) {
		s.store.stop(damaged(s.store.dir, fmt.Errorf("snapshot %s: %w", id, err)))
	}
	return meta, content, err
}

type snapshotSink struct {
	raft.SnapshotSink
	snapshots *snapshotStore
}

func (s snapshotSink) Write(p []byte) (int, error) {
	n, err := s.SnapshotSink.Write(p)
	return n, s.snapshots.written(err)
}

func (s snapshotSink) Close() error {
	defer s.snapshots.refresh()
	return s.snapshots.written(s.SnapshotSink.Close())
}
