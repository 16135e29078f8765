package logfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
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
	return f
}

func keyOf(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

var votes = map[string][]byte{
	TermKey: keyOf(7), VoteTermKey: append(keyOf(7), "s2"...), VoteCandidateKey: []byte("s2"), IdentityKey: []byte(`{"format":1,"member":"s1/a"}`), "Other": []byte(`{}`),
}

// filled returns the path of a closed file.
func filled(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "raft.db")
	must(t, Create(path))
	f := open(t, path)
	var entries []*raft.Log
	for index := range uint64(testEntries) {
		entries = append(entries, entry(index+1))
	}
	must(t, f.Append(entries), f.Set(TermKey, votes[TermKey]), f.SetVote(7, []byte("s2")), f.Set(IdentityKey, votes[IdentityKey]), f.Set("Other", votes["Other"]), f.Close())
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

// The first release uses raft-boltdb with nothing around it.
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
	var identity struct{ Member string }
	stored, _ := old.Get([]byte(IdentityKey))
	voted, _ := old.GetUint64([]byte(VoteTermKey))
	candidate, _ := old.Get([]byte(VoteCandidateKey))
	if must(t, json.Unmarshal(stored, &identity)); identity.Member != "s1/a" || voted != 7 || string(candidate) != "s2" {
		t.Errorf("it read %+v, and a vote for %s in term %d", identity, candidate, voted)
	}
	must(t, old.Set([]byte(VoteCandidateKey), []byte("s3")), old.SetUint64([]byte(VoteTermKey), 8), old.Set([]byte(IdentityKey), votes[IdentityKey]))
	must(t, old.SetUint64([]byte("CurrentTerm"), 8), old.StoreLog(entry(testEntries+1)), old.Close())

	f := open(t, path)
	if candidate, err = f.Value(VoteCandidateKey); string(candidate) != "s3" {
		t.Errorf("this release read a vote for %s: %v", candidate, err)
	}
	value, err := f.Value("CurrentTerm")
	must(t, err, f.Entry(testEntries+1, &read), f.Close())
	if !bytes.Equal(value, keyOf(8)) || !reflect.DeepEqual(&read, entry(testEntries+1)) {
		t.Errorf("this release read term %x and %+v", value, read)
	}
	for _, key := range []string{TermKey, VoteTermKey, IdentityKey} {
		flip(t, path, key, 7)
		_, _, err = Open(path)
		wantDamage(t, "after the return, a flip in "+key, err)
		flip(t, path, key, 7)
	}
}

func TestDamageToAnOpenFileIsNotRead(t *testing.T) {
	path := filled(t)
	f := open(t, path)
	flip(t, path, "LastVoteTerm", 7)
	_, err := f.Value("LastVoteTerm")
	wantDamage(t, "a read", err)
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
	for range 8 {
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
		if found, err := check(path); err != nil || uint64(len(found.indexes)) != next-first {
			t.Fatalf("got %v, want entries %d to %d: %v", found, first, next-1, err)
		}
	}
	f := open(t, path)
	must(t, f.Append([]*raft.Log{entry(next)}), f.Delete(0, next))
	must(t, f.Close())
	if found, err := check(path); err != nil || len(found.indexes) > 0 {
		t.Errorf("an emptied log has %v: %v", found, err)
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
			if got, _, _ := verify(key, tx.Bucket([]byte(valueBucket)).Get([]byte(key))); key != VoteCandidateKey && !bytes.Equal(got, want) {
				return fmt.Errorf("%s is %x", key, got)
			}
		}
		return nil
	})
}

// This flips a bit in each byte at the start of each page, which has all of the tree and the values.
func TestNoFlippedBitChangesAVoteOrShortensTheLog(t *testing.T) {
	path := filled(t)
	whole, err := os.ReadFile(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for at, was := range bytes.TrimRight(whole, "\x00") {
		if at%os.Getpagesize() >= 400 || at%os.Getpagesize() >= 64 && !bytes.Contains(whole[at-at%os.Getpagesize():][:400], []byte(TermKey)) {
			continue
		}
		flipped := was ^ 1<<random.IntN(8)
		_, err := file.WriteAt([]byte{flipped}, int64(at))
		must(t, err)
		if found, err := check(path); err != nil {
			refused++
			wantDamage(t, fmt.Sprint("byte ", at), err)
		} else if err := readsTrue(path, found.indexes); err != nil {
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
		if found, err := checkPages(data, size, uint64(root)); err == nil && !slices.IsSorted(found.indexes) {
			t.Errorf("it accepted the indexes %v", found.indexes)
		}
	})
}
