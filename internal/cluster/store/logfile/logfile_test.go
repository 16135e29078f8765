package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

const testEntries = 60 // enough for a branch page

func entry(index uint64) *raft.Log {
	return &raft.Log{Index: index, Term: 3, Data: bytes.Repeat([]byte{byte(index)}, 100), Extensions: []byte("sum"), AppendedAt: time.Unix(1e9, 5).UTC()}
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *File {
	t.Helper()
	f, _, err := Open(path)
	must(t, err)
	f.db.NoSync = true
	return f
}

var votes = map[string][]byte{"CurrentTerm": keyOf(7), "LastVoteTerm": keyOf(7), "LastVoteCand": []byte("s2")}

// filled returns the path of a closed file. It is written a little at a time, so that it has stale pages too.
func filled(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "raft.db")
	must(t, Create(path))
	f := open(t, path)
	for index := range uint64(testEntries) {
		must(t, f.Append([]*raft.Log{entry(index + 1)}))
	}
	must(t, f.SetValues(votes), f.Close())
	return path
}

// flip changes a file in place, wherever it has a text.
func flip(t *testing.T, path, after string, offset int) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	for rest, found := data, true; found; {
		if _, rest, found = bytes.Cut(rest, []byte(after)); found {
			rest[offset] ^= 1
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.Write(data)
	must(t, err, file.Close())
}

func wantDamage(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.As(err, new(DamageError)) {
		t.Errorf("%s: got %v, want damage", what, err)
	}
}

// The first release uses raft-boltdb, with these options.
func TestTheFirstReleaseCanUseTheFileAndHandItBack(t *testing.T) {
	path := filled(t)
	old, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{NoFreelistSync: true}, MsgpackUseNewTimeFormat: true})
	must(t, err)
	var read raft.Log
	term, err := old.GetUint64([]byte("CurrentTerm"))
	must(t, err, old.GetLog(testEntries, &read))
	if term != 7 || !reflect.DeepEqual(&read, entry(testEntries)) {
		t.Errorf("it read term %d and %+v", term, read)
	}
	must(t, old.SetUint64([]byte("CurrentTerm"), 8), old.StoreLog(entry(testEntries+1)), old.Close())

	f := open(t, path)
	value, err := f.Value("CurrentTerm")
	must(t, err, f.Entry(testEntries+1, &read), f.Close())
	if !bytes.Equal(value, keyOf(8)) || !reflect.DeepEqual(&read, entry(testEntries+1)) {
		t.Errorf("this release read term %x and %+v", value, read)
	}
	flip(t, path, "CurrentTerm", 7)
	_, _, err = Open(path)
	wantDamage(t, "a flip after the return", err)
}

func TestDamageToAnOpenFileIsNeitherReadNorSealed(t *testing.T) {
	path := filled(t)
	f := open(t, path)
	flip(t, path, "LastVoteTerm", 7)
	_, err := f.Value("LastVoteTerm")
	wantDamage(t, "a read", err)
	wantDamage(t, "a write", f.Append([]*raft.Log{entry(testEntries + 1)}))
	must(t, f.Close())
	_, _, err = Open(path)
	wantDamage(t, "the next start", err)
}

func TestAPageThatCannotBeReadIsDamage(t *testing.T) {
	path := filled(t)
	f := open(t, path)
	defer f.Close()
	must(t, os.Truncate(path, int64(metaPages*os.Getpagesize()))) // so the memory map faults, as it does on a bad sector
	wantDamage(t, "a read", f.Entry(1, new(raft.Log)))
}

func TestWhateverIsWrittenPassesTheCheck(t *testing.T) {
	path, random := filled(t), rand.New(rand.NewPCG(1, 2))
	first, next := uint64(1), uint64(testEntries+1)
	for range 20 {
		f := open(t, path)
		for range 10 {
			var entries []*raft.Log
			for range random.IntN(400) {
				entries, next = append(entries, &raft.Log{Index: next, Data: make([]byte, random.IntN(1<<random.IntN(14)))}), next+1
			}
			must(t, f.Append(entries))
			if cut := first + random.Uint64N(next-first+1); random.IntN(2) == 0 {
				must(t, f.Delete(cut, next))
				next = cut
			} else if random.IntN(2) == 0 {
				must(t, f.Delete(0, cut-1))
				first = cut
			}
		}
		must(t, f.Delete(0, 0), f.Close())
		if indexes, err := check(path); err != nil || uint64(len(indexes)) != next-first {
			t.Fatalf("got %d entries, want %d to %d: %v", len(indexes), first, next-1, err)
		}
	}
	f := open(t, path)
	must(t, f.Append([]*raft.Log{entry(next)}), f.Delete(0, next))
	if first, last, err := f.Span(); first != 0 || last != 0 || errors.Join(err, f.Close()) != nil {
		t.Errorf("an emptied log spans %d to %d: %v", first, last, err)
	}
}

// readsTrue checks a file that has passed its check. The content of entries is left to their own checksums.
func readsTrue(path string, indexes []uint64) error {
	if len(indexes) != testEntries || indexes[0] != 1 || indexes[testEntries-1] != testEntries {
		// A gap, or a wrong first index, is found by whoever reads the entries.
		if len(indexes) == 0 || indexes[len(indexes)-1] != testEntries {
			return fmt.Errorf("the log has %v", indexes)
		}
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{NoFreelistSync: true}) // which panics unless it likes the tree
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		for key, want := range votes {
			if got := tx.Bucket(valueBucket).Get([]byte(key)); !bytes.Equal(got, want) {
				return fmt.Errorf("%s is %x", key, got)
			}
		}
		return nil
	})
}

// This flips a bit in each byte at the start of each page, which has all of the tree, the values and the seal.
func TestNoFlippedBitChangesAVoteOrShortensTheLog(t *testing.T) {
	path := filled(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for at, was := range bytes.TrimRight(whole, "\x00") {
		if at%os.Getpagesize() >= 400 || at%os.Getpagesize() >= 64 && !bytes.Contains(whole[at-at%os.Getpagesize():][:400], sealKey) {
			continue
		}
		flipped := was ^ 1<<random.IntN(8)
		_, err := file.WriteAt([]byte{flipped}, int64(at))
		must(t, err)
		if indexes, err := check(path); err != nil {
			refused++
			wantDamage(t, fmt.Sprint("byte ", at), err)
		} else if err := readsTrue(path, indexes); err != nil {
			t.Errorf("byte %d went from %x to %x unnoticed: %v", at, was, flipped, err)
		}
		_, err = file.WriteAt([]byte{was}, int64(at))
		must(t, err)
	}
	if refused < 300 {
		t.Errorf("only %d flips were refused, so they mostly missed", refused)
	}
}

func FuzzCheckPages(f *testing.F) {
	whole, err := os.ReadFile(filled(f))
	must(f, err)
	size := os.Getpagesize()
	for root := range len(whole) / size {
		f.Add(uint8(root), uint32(root*size+8), []byte{1, 0, 9})
	}
	f.Fuzz(func(t *testing.T, root uint8, at uint32, patch []byte) {
		data := slices.Clone(whole)
		copy(data[int(at)%len(data):], patch)
		if indexes, err := checkPages(data, size, uint64(root)); err == nil && !slices.IsSorted(indexes) {
			t.Errorf("it accepted the indexes %v", indexes)
		}
	})
}
