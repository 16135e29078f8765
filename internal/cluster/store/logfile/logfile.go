// Package logfile is raft.db, which raft-boltdb keeps. It adds what that library lacks: a check of the file's structure,
// checksums for the term and the vote, and an error in place of a panic when a page is damaged.
package logfile

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

const lockTimeout = time.Second

// DamageError says how the file differs from what was written.
type DamageError string

func (e DamageError) Error() string { return string(e) }

// File is an open, locked log file. It is safe for concurrent use.
type File struct{ bolt *raftboltdb.BoltStore }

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
	found, err := check(path)
	if err != nil {
		return nil, nil, err
	}
	// A server that was killed may have left its last commit unsynced, and the next reuses the pages which that one freed.
	if err := syncFile(path); err != nil {
		return nil, nil, err
	}
	bolt, err := raftboltdb.New(raftboltdb.Options{
		Path: path,
		// Without these, an append takes six times as long once compaction has freed many pages.
		BoltOptions:             &bbolt.Options{Timeout: lockTimeout, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		MsgpackUseNewTimeFormat: true,
	})
	if err != nil {
		return nil, nil, err
	}
	f := &File{bolt}
	if err := f.addChecksums(found.unsummed); err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, found.indexes, nil
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Close unlocks the file.
func (f *File) Close() error { return f.bolt.Close() }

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

func read[T any](get func() (T, error)) (value T, err error) {
	err = guarded(func() (err error) {
		value, err = get()
		return err
	})
	return value, err
}

// FirstIndex returns the index of the oldest entry, or zero if there is none.
func (f *File) FirstIndex() (uint64, error) { return read(f.bolt.FirstIndex) }

// LastIndex returns the index of the newest entry, or zero if there is none.
func (f *File) LastIndex() (uint64, error) { return read(f.bolt.LastIndex) }

// Entry reads an entry, or returns raft.ErrLogNotFound.
func (f *File) Entry(index uint64, into *raft.Log) error {
	return guarded(func() error {
		err := f.bolt.GetLog(index, into)
		if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
			return DamageError(fmt.Sprintf("log entry %d cannot be decoded", index))
		}
		return err
	})
}

// Append stores entries, all or none.
func (f *File) Append(entries []*raft.Log) error {
	return guarded(func() error { return f.bolt.StoreLogs(entries) })
}

// Delete removes the entries from first to last, all or none.
func (f *File) Delete(first, last uint64) error {
	return guarded(func() error { return f.bolt.DeleteRange(first, last) })
}
