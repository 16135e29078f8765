// Package logfile is raft.db: a bolt file with Raft's entries and a few named values, laid out as raft-boltdb does it.
// That library is not used, because every transaction here also writes a seal.
package logfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

const lockTimeout = time.Second

var (
	entryBucket = []byte("logs")
	valueBucket = []byte("conf")

	msgpack = new(codec.MsgpackHandle)
)

// ErrNotFound is the error for a value that has never been set. Raft knows it by its text.
var ErrNotFound = errors.New("not found")

// DamageError says how the file differs from what was written.
type DamageError string

func (e DamageError) Error() string { return string(e) }

// File is an open, locked log file. It is safe for concurrent use.
type File struct{ db *bbolt.DB }

// Create makes an empty file.
func Create(path string) error {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout})
	if err != nil {
		return err
	}
	return db.Close()
}

// Open checks all of a file but the content of its entries, and returns their indexes.
func Open(path string) (_ *File, indexes []uint64, err error) {
	if indexes, err = check(path); err != nil {
		return nil, nil, err
	}
	// Without these options, an append takes six times as long once compaction has freed many pages.
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, nil, err
	}
	// A server that was killed may have left its last commit unsynced, and the next reuses the pages which that one freed.
	if err = db.Sync(); err == nil {
		err = db.Update(prepare)
	}
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return &File{db}, indexes, nil
}

func prepare(tx *bbolt.Tx) error {
	for _, name := range [][]byte{entryBucket, valueBucket, sealBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return writeSeal(tx)
}

// Close unlocks the file.
func (f *File) Close() error { return f.db.Close() }

// guarded turns a panic into an error. Bolt panics on a damaged page, and faults on one that the disk cannot read.
func guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if failure := recover(); failure != nil {
			err = DamageError(fmt.Sprintf("a page cannot be read: %.200s", fmt.Sprint(failure)))
		}
	}()
	return use()
}

func (f *File) view(read func(*bbolt.Tx) error) error {
	return guarded(func() error { return f.db.View(read) })
}

// update checks the seal before it writes the next, which would otherwise vouch for any damage since the last.
func (f *File) update(change func(*bbolt.Tx) error) error {
	return guarded(func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			if err := checkSeal(tx); err != nil {
				return err
			}
			if err := change(tx); err != nil {
				return err
			}
			return writeSeal(tx)
		})
	})
}

func keyOf(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

// span returns the first and last index, or zeros if there is no entry.
func span(tx *bbolt.Tx) (first, last uint64) {
	cursor := tx.Bucket(entryBucket).Cursor()
	oldest, _ := cursor.First()
	if oldest == nil { // Last may not return from a bucket that this transaction has emptied
		return 0, 0
	}
	newest, _ := cursor.Last()
	return binary.BigEndian.Uint64(oldest), binary.BigEndian.Uint64(newest)
}

// Span returns the indexes of the oldest and the newest entry, or zeros if there is none.
func (f *File) Span() (first, last uint64, err error) {
	err = f.view(func(tx *bbolt.Tx) error {
		first, last = span(tx)
		return checkSeal(tx)
	})
	return first, last, err
}

// Entry reads an entry, or returns raft.ErrLogNotFound.
func (f *File) Entry(index uint64, into *raft.Log) error {
	return f.view(func(tx *bbolt.Tx) error {
		encoded := tx.Bucket(entryBucket).Get(keyOf(index))
		if encoded == nil {
			return raft.ErrLogNotFound
		}
		// Through a reader, so that the entry holds on to nothing in the memory map.
		if codec.NewDecoder(bytes.NewBuffer(encoded), msgpack).Decode(into) != nil {
			return DamageError(fmt.Sprintf("log entry %d cannot be decoded", index))
		}
		return nil
	})
}

// Append stores entries, all or none.
func (f *File) Append(entries []*raft.Log) error {
	return f.update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(entryBucket)
		for _, entry := range entries {
			var encoded bytes.Buffer
			if err := codec.NewEncoder(&encoded, msgpack).Encode(entry); err != nil {
				return err
			}
			if err := bucket.Put(keyOf(entry.Index), encoded.Bytes()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Delete removes the entries from first to last, all or none.
func (f *File) Delete(first, last uint64) error {
	return f.update(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(entryBucket).Cursor()
		for key, _ := cursor.Seek(keyOf(first)); key != nil && binary.BigEndian.Uint64(key) <= last; key, _ = cursor.Next() {
			if err := cursor.Delete(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Value reads a value, or returns ErrNotFound.
func (f *File) Value(key string) (value []byte, err error) {
	err = f.view(func(tx *bbolt.Tx) error {
		if err := checkSeal(tx); err != nil {
			return err
		}
		if value = bytes.Clone(tx.Bucket(valueBucket).Get([]byte(key))); value == nil {
			return ErrNotFound
		}
		return nil
	})
	return value, err
}

// SetValues stores values, all or none.
func (f *File) SetValues(values map[string][]byte) error {
	return f.update(func(tx *bbolt.Tx) error {
		for key, value := range values {
			if err := tx.Bucket(valueBucket).Put([]byte(key), value); err != nil {
				return err
			}
		}
		return nil
	})
}
