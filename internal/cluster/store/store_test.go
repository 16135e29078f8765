package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/cluster/store/logfile"
)

func TestAVotesTermIsNotStoredBeforeItsCandidate(t *testing.T) {
	s, err := Open(t.TempDir(), func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.SetUint64([]byte(logfile.VoteTermKey), 7); err != nil {
		t.Fatal(err)
	}
	if term, _ := s.GetUint64([]byte(logfile.VoteTermKey)); term != 0 {
		t.Fatalf("a crash now would leave term %d with the last candidate", term)
	}
	if err := s.Set([]byte(logfile.VoteCandidateKey), []byte("s2")); err != nil {
		t.Fatal(err)
	}
	if term, _ := s.GetUint64([]byte(logfile.VoteTermKey)); term != 7 {
		t.Fatalf("the vote is stored for term %d", term)
	}
}

func TestDamageToEitherMetaPageIsRefused(t *testing.T) {
	for page := range 2 {
		dir, stop := t.TempDir(), func(err error) { t.Error(err) }
		s, err := Open(dir, stop)
		if err != nil || s.Close() != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, logFile)
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		data[page*os.Getpagesize()+64] ^= 1 // in the transaction's number
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(dir, stop); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("page %d: got %v", page, err)
		}
	}
}
