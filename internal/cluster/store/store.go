// Package store is a server's data directory: the Raft log, its votes, its identity and its snapshots.
// It checks what it reads, and stops the server when the disk fails.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/store/logfile"
)

const (
	logFile = "raft.db"

	entriesDeletedAtOnce = 256
	// cachedEntries spares the disk a read of each entry for each follower. One entry is in flight, so few will do.
	cachedEntries = 8
)

// Store is an open data directory. It is Raft's LogStore and StableStore.
type Store struct {
	file      *logfile.File
	snapshots *snapshotStore
	cached    *raft.LogCache
	sizes     entrySizes
	writes    writes
	dir       string
	stop      func(error)

	identity    atomic.Pointer[member.Identity]
	failure     atomic.Pointer[error] // the first write that failed
	pendingVote uint64                // used only by Raft's main loop
	votedIn     atomic.Uint64

	needsFollower func() bool
	pending       atomic.Pointer[pendingWrite]
}

// Exists returns an error unless dir holds a log.
func Exists(dir string) error {
	_, err := os.Stat(filepath.Join(dir, logFile))
	return err
}

// Open locks a data directory, creating it if need be, and checks all that it holds. If the disk fails
// later, the store calls stop.
func Open(dir string, stop func(error)) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	s := &Store{dir: dir, stop: stop}
	err := s.open()
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the data directory %s is locked by another server; stop that one, or choose another --data-dir", dir)
	}
	if err != nil && s.file != nil {
		_ = s.Close() // the first error is the one that matters
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// open checks all the data before Raft sees it, since Raft and bolt both panic on damaged data.
func (s *Store) open() (err error) {
	path := filepath.Join(s.dir, logFile)
	if err := createIfMissing(path); err != nil {
		return err
	}
	var indexes []uint64
	if s.file, indexes, err = logfile.Open(path); isDamage(err) {
		return damaged(s.dir, fmt.Errorf("%s: %w", logFile, err))
	} else if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	if s.snapshots, err = openSnapshots(s); err != nil {
		return err
	}
	if err := s.checkEntries(indexes); err != nil {
		return err
	}
	if s.cached, err = raft.NewLogCache(cachedEntries, s); err != nil {
		return err
	}
	return s.DropSuperseded()
}

// write stops the server if a write fails, and allows no more. Left running it would look healthy,
// fall behind, and could be elected only to fail again.
func (s *Store) write(do func() error) error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	s.writes.begin()
	err := do()
	if s.writes.end(); err != nil {
		s.failure.CompareAndSwap(nil, &err)
	}
	if isDamage(err) {
		return s.stopIfDamaged(err)
	} else if err != nil {
		s.stop(fmt.Errorf("write to %s: %w; make room on the disk or repair it, and start this server again", s.dir, err))
	}
	return err
}

// CachedLog returns the log with its newest entries kept in memory, for Raft to use.
func (s *Store) CachedLog() raft.LogStore { return s.cached }

// Dir returns the path of the data directory.
func (s *Store) Dir() string { return s.dir }

// LastVoteTerm returns the last term in which this server has voted since it started.
func (s *Store) LastVoteTerm() uint64 { return s.votedIn.Load() }

// HasRaftState reports whether Raft has ever stored a term, an entry or a snapshot here.
func (s *Store) HasRaftState() (bool, error) {
	used, err := raft.HasExistingState(s, s, s.snapshots)
	if err != nil {
		return false, fmt.Errorf("read %s: %w", s.dir, err)
	}
	return used, nil
}

// StoreLog appends one entry.
func (s *Store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs appends entries, each with a checksum. On a leader it may return before they are on the disk: see OverlapWhile.
func (s *Store) StoreLogs(logs []*raft.Log) error {
	if err := s.settle(); err != nil {
		return err
	}
	if s.canOverlap(logs) {
		s.overlap(slices.Clone(logs))
		return nil
	}
	return s.storeLogs(logs)
}

func (s *Store) storeLogs(logs []*raft.Log) error {
	summed := make([]*raft.Log, len(logs))
	for i, log := range logs {
		summed[i] = withChecksum(log)
	}
	err := s.write(func() error { return s.file.Append(summed) })
	if err == nil {
		s.sizes.add(logs...)
	}
	return err
}

// GetLog reads an entry, and stops the server if it is damaged.
func (s *Store) GetLog(index uint64, log *raft.Log) error {
	_ = s.AwaitSynced(index) // if the write failed, the entry is not found
	return s.stopIfDamaged(s.readEntry(index, log))
}

// DeleteRange removes a compacted head a little at a time, oldest first, since each transaction holds
// up appends. A tail goes in one, since a crash midway would leave a hole.
func (s *Store) DeleteRange(first, last uint64) error {
	for {
		oldest, firstErr := s.FirstIndex()
		newest, lastErr := s.LastIndex()
		if err := errors.Join(firstErr, lastErr); err != nil {
			return err
		}
		if first > oldest || last >= newest || last < oldest+entriesDeletedAtOnce {
			return s.deleteAtOnce(first, last)
		}
		if err := s.deleteAtOnce(oldest, oldest+entriesDeletedAtOnce-1); err != nil {
			return err
		}
	}
}

func (s *Store) deleteAtOnce(first, last uint64) error {
	s.sizes.drop(first, last)
	return s.write(func() error { return s.file.Delete(first, last) })
}
