package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	logFile       = "raft.db"
	keptSnapshots = 2
	lockTimeout   = time.Second
)

// The keys under which Raft stores its vote.
const (
	voteTermKey      = "LastVoteTerm"
	voteCandidateKey = "LastVoteCand"
)

// store is the data directory: the log, Raft's votes, this server's identity, and the snapshots.
type store struct {
	*raftboltdb.BoltStore
	snapshots raft.SnapshotStore
	dir       string
	stop      func(error)

	pendingVote uint64 // used only by Raft's main loop
	votedIn     atomic.Uint64
}

func openStore(config Config) (*store, error) {
	dir := config.DataDir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	bolt, err := raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(dir, logFile),
		// Without these, an append takes six times as long once compaction has freed many pages.
		BoltOptions:             &bbolt.Options{Timeout: lockTimeout, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		MsgpackUseNewTimeFormat: true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the data directory %s is locked by another server; stop that one, or choose another --data-dir", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", filepath.Join(dir, logFile), err)
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, hclog.NewNullLogger())
	if err == nil {
		err = removeUnfinishedSnapshots(dir)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the snapshots in %s: %w", dir, err), bolt.Close())
	}
	return &store{BoltStore: bolt, snapshots: snapshots, dir: dir, stop: config.Stop}, nil
}

// removeUnfinishedSnapshots clears what a crash left half written, which Raft would keep for ever.
// The caller holds the directory's lock, so nobody is still writing.
func removeUnfinishedSnapshots(dir string) error {
	dir = filepath.Join(dir, "snapshots")
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tmp" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// written stops the server if a write failed. Left running it would look healthy, fall behind, and
// could be elected only to fail again.
func (s *store) written(err error) error {
	if err != nil {
		s.stop(fmt.Errorf("write to %s: %w", s.dir, err))
	}
	return err
}

func (s *store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s *store) StoreLogs(logs []*raft.Log) error { return s.written(s.BoltStore.StoreLogs(logs)) }

// SetUint64 holds a vote's term back until its candidate is stored. Raft writes the term first, and
// after a crash between the two, the previous candidate would get a vote with no check of its log
// (hashicorp/raft#661).
func (s *store) SetUint64(key []byte, value uint64) error {
	if string(key) == voteTermKey {
		s.pendingVote = value
		return nil
	}
	return s.written(s.BoltStore.SetUint64(key, value))
}

func (s *store) Set(key, value []byte) error {
	err := s.BoltStore.Set(key, value)
	if err == nil && string(key) == voteCandidateKey {
		s.votedIn.Store(s.pendingVote)
		err = s.BoltStore.SetUint64([]byte(voteTermKey), s.pendingVote)
	}
	return s.written(err)
}
