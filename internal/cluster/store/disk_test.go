package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

func TestALongHeadOfTheLogGoesInStepsAndATailInOne(t *testing.T) {
	const step, gap = entriesDeletedAtOnce, 1 << 40 // as an installed snapshot leaves
	for name, c := range map[string]struct{ first, last, oldest, newest, transactions uint64 }{
		"a short head":       {1, step, step + 1, gap + 4*step, 1},
		"a long head":        {1, 3*step + 1, 3*step + 2, gap + 4*step, 4},
		"a head with a gap":  {1, gap + step, gap + step + 1, gap + 4*step, 5},
		"a tail":             {2, gap + 4*step, 1, 1, 1},
		"a tail that is all": {1, gap + 4*step, 0, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Open(t.TempDir(), func(err error) { t.Error(err) })
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			var logs []*raft.Log
			for i := range uint64(8 * step) {
				logs = append(logs, &raft.Log{Index: i%(4*step) + 1 + i/(4*step)*gap})
			}
			if err := s.StoreLogs(logs); err != nil {
				t.Fatal(err)
			}
			before := commits(t, s)
			err = s.DeleteRange(c.first, c.last)
			oldest, _ := s.FirstIndex()
			newest, _ := s.LastIndex()
			if took := commits(t, s) - before; err != nil || oldest != c.oldest || newest != c.newest || took != c.transactions {
				t.Errorf("%d to %d are left after %d transactions, want %+v: %v", oldest, newest, took, c, err)
			}
		})
	}
}

// commits reads the number of the last transaction from a copy of the log, since the log is locked.
func commits(t *testing.T, s *Store) (count uint64) {
	t.Helper()
	copied := t.TempDir()
	if err := os.CopyFS(copied, os.DirFS(s.dir)); err != nil {
		t.Fatal(err)
	}
	db, err := bbolt.Open(filepath.Join(copied, logFile), 0, &bbolt.Options{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.View(func(tx *bbolt.Tx) error { count = uint64(tx.ID()); return nil }), db.Close()); err != nil {
		t.Fatal(err)
	}
	return count
}

func TestDamagedLogFileIsRefusedOrReadsTrue(t *testing.T) {
	const entries, metaBytes = 200, 2 * 4096
	dir, stop := t.TempDir(), func(error) {}
	data := func(index uint64) []byte { return bytes.Repeat([]byte{byte(index)}, 300) }
	s, err := Open(dir, stop)
	if err != nil {
		t.Fatal(err)
	}
	var logs []*raft.Log
	for index := uint64(1); index <= entries; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: 1, Data: data(index)})
	}
	if err := errors.Join(s.StoreLogs(logs), s.Close()); err != nil {
		t.Fatal(err)
	}
	whole, err := os.ReadFile(filepath.Join(dir, logFile))
	if err != nil {
		t.Fatal(err)
	}
	used := len(bytes.TrimRight(whole, "\x00"))

	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for trial := range 150 {
		file := slices.Clone(whole)
		switch at := metaBytes + random.IntN(used-metaBytes); trial % 3 {
		case 0:
			file = file[:random.IntN(used)]
		case 1:
			clear(file[at&^4095:][:4096])
		case 2:
			for i := range file[at:min(at+64, used)] {
				file[at+i] = byte(random.Uint32())
			}
		}
		dir = t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, logFile), file, 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := Open(dir, stop)
		if err != nil {
			if refused++; !strings.Contains(err.Error(), "is damaged") || strings.Contains(err.Error(), "\n") {
				t.Errorf("trial %d: %v", trial, err)
			}
			continue
		}
		for index := uint64(1); index <= entries; index++ { // the damage fell on unused space
			var log raft.Log
			if err := s.GetLog(index, &log); err != nil || !bytes.Equal(log.Data, data(index)) {
				t.Fatalf("trial %d: the file was accepted, and entry %d is wrong: %v", trial, index, err)
			}
		}
		s.Close()
	}
	if refused < 100 {
		t.Errorf("only %d files were refused, so the damage mostly missed", refused)
	}
}
