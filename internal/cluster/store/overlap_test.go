package store

import (
	"testing"
	"testing/synctest"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/store/logfile"
)

func TestWhatFollowsAnOverlappedWriteWaitsForIt(t *testing.T) {
	for name, follow := range map[string]func(*Store) error{
		"a follower's answer": func(s *Store) error { return s.AwaitSynced(2) },
		"the next entry":      func(s *Store) error { return s.StoreLog(&raft.Log{Index: 3}) },
		"a new term":          func(s *Store) error { return s.SetUint64([]byte(logfile.TermKey), 2) },
		"a truncation":        func(s *Store) error { return s.DeleteRange(1, 2) },
		"a read":              func(s *Store) error { _ = s.GetLog(2, new(raft.Log)); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			s, err := Open(t.TempDir(), func(err error) { t.Error(err) })
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			slow, ended := &pendingWrite{first: 2, done: make(chan struct{})}, make(chan error, 1)
			s.pending.Store(slow)
			go func() { ended <- follow(s) }()
			if synctest.Wait(); len(ended) > 0 {
				t.Errorf("%s did not wait", name)
			}
			close(slow.done)
			if err := <-ended; err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestOnlyACommandThatNeedsAFollowerIsOverlapped(t *testing.T) {
	for _, c := range []struct {
		kind                raft.LogType
		needsFollower, want bool
	}{{raft.LogCommand, true, true}, {raft.LogCommand, false, false}, {raft.LogConfiguration, true, false}} {
		s, err := Open(t.TempDir(), func(err error) { t.Error(err) })
		if err != nil {
			t.Fatal(err)
		}
		s.OverlapWhile(func() bool { return c.needsFollower })
		if err := s.StoreLog(&raft.Log{Index: 1, Type: c.kind}); err != nil || (s.pending.Load() != nil) != c.want {
			t.Errorf("%+v: got %v, and the pending write %v", c, err, s.pending.Load())
		}
		if last, err := s.LastIndex(); last != 1 || err != nil || s.Close() != nil {
			t.Errorf("%+v: the log ends at %d: %v", c, last, err)
		}
	}
}
