// Package store is a server's data directory: the Raft log, its votes, its identity and its snapshots.
// It checks what it reads, and stops the server when the disk fails.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/berth/berth/internal/cluster/member"
)

const (
	logFile     = "raft.db"
	lockTimeout = time.Second

	entriesDeletedAtOnce = 256
	// cachedEntries spares the disk a read of each entry for each follower. One entry is in flight, so few will do.
	cachedEntries = 8
)

// The keys under which Raft stores its term and its vote.
const (
	termKey          = "CurrentTerm"
	voteTermKey      = "LastVoteTerm"
	voteCandidateKey = "LastVoteCand"
)

// Store is an open data directory. It is Raft's LogStore and StableStore.
type Store struct {
	*raftboltdb.BoltStore
	snapshots *snapshotStore
	cached    *raft.LogCache
	sizes     entrySizes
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
	if err != nil && s.BoltStore != nil {
		_ = s.Close() // the first error is the one that matters
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// open checks all the data before Raft sees it, since Raft and bolt both panic on damaged data.
func (s *Store) open() (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // bolt reads through a memory map
	defer func() {
		if failure := recover(); failure != nil {
			err = damaged(s.dir, fmt.Errorf("%s: %.200s", logFile, fmt.Sprint(failure)))
		}
	}()
	indexes, err := s.checkPages()
	if err != nil {
		return err
	}
	s.BoltStore, err = raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(s.dir, logFile),
		// Without these, an append takes six times as long once compaction has freed many pages.
		BoltOptions:             &bbolt.Options{Timeout: lockTimeout, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		MsgpackUseNewTimeFormat: true,
	})
	if err != nil {
		return fmt.Errorf("open %s: %w", filepath.Join(s.dir, logFile), err)
	}
	if s.snapshots, err = openSnapshots(s); err != nil {
		return err
	}
	if err := s.syncFound(); err != nil {
		return fmt.Errorf("sync %s: %w", s.dir, err)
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
	err := do()
	if err != nil {
		s.failure.CompareAndSwap(nil, &err)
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
	err := s.write(func() error { return s.BoltStore.StoreLogs(summed) })
	if err == nil {
		s.sizes.add(logs...)
	}
	return err
}

// GetLog reads an entry, and stops the server if it is damaged.
func (s *Store) GetLog(index uint64, log *raft.Log) error {
	_ = s.AwaitSynced(index) // if the write failed, the entry is not found
	err := s.readEntry(index, log)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		s.stop(damaged(s.dir, err))
	}
	return err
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
	return s.write(func() error { return s.BoltStore.DeleteRange(first, last) })
}

// SetUint64 holds a vote's term back until its candidate is stored. Raft writes the term first, and
// after a crash between the two, the previous candidate would get a vote with no check of its log
// (hashicorp/raft#661).
func (s *Store) SetUint64(key []byte, value uint64) error {
	_ = s.settle() // a new term must not be stored ahead of it, and if it failed, so will this
	if string(key) == voteTermKey {
		s.pendingVote = value
		return nil
	}
	err := s.write(func() error { return s.BoltStore.SetUint64(key, value) })
	if string(key) == termKey {
		// Raft panics if it cannot store a term. Hiding the error is safe: after it, every write fails.
		return nil
	}
	return err
}

// Set stores a value. After a vote's candidate it stores the term that SetUint64 held back.
func (s *Store) Set(key, value []byte) error {
	return s.write(func() error {
		err := s.BoltStore.Set(key, value)
		if err == nil && string(key) == voteCandidateKey {
			s.votedIn.Store(s.pendingVote)
			err = s.BoltStore.SetUint64([]byte(voteTermKey), s.pendingVote)
		}
		return err
	})
}
