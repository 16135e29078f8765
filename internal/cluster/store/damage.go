package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// logBucket is where raft-boltdb keeps the entries, each under its index.
const logBucket = "logs"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func damaged(dir string, cause error) error {
	return fmt.Errorf("the data directory %s is damaged (%w); move it aside and start this server again to rejoin its cluster, or if it has no other server, restore a backup", dir, cause)
}

// withChecksum returns a copy of an entry with its checksum, since bolt has none for what it stores.
func withChecksum(log *raft.Log) *raft.Log {
	summed := *log
	summed.Extensions = append(slices.Clip(log.Extensions), checksum(log)...)
	return &summed
}

func checksum(log *raft.Log) []byte {
	head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(log.Type)}, log.Index), log.Term)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, log.Data))
}

func (s *Store) readEntry(index uint64, log *raft.Log) error {
	*log = raft.Log{}
	if err := s.BoltStore.GetLog(index, log); errors.Is(err, raft.ErrLogNotFound) {
		return err // Raft compares it with ==
	} else if err != nil {
		return fmt.Errorf("log entry %d cannot be decoded", index)
	}
	extensions, intact := bytes.CutSuffix(log.Extensions, checksum(log))
	if !intact || log.Index != index {
		return fmt.Errorf("log entry %d does not match its checksum", index)
	}
	log.Extensions = append([]byte(nil), extensions...)
	return nil
}

// checkPages walks the file read-only, and returns the indexes of its entries. Opened for writing,
// bolt makes a walk of its own, and panics on a goroutine where nothing can recover.
func (s *Store) checkPages() (indexes []uint64, err error) {
	path := filepath.Join(s.dir, logFile)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, createLog(path)
	case err != nil:
		return nil, err
	case info.Size() == 0:
		return nil, damaged(s.dir, fmt.Errorf("%s is empty", logFile))
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true})
	if errors.Is(err, bolterrors.ErrTimeout) || errors.As(err, new(syscall.Errno)) {
		return nil, fmt.Errorf("open %s: %w", path, err)
	} else if err != nil {
		return nil, damaged(s.dir, fmt.Errorf("%s: %w", logFile, err))
	}
	defer db.Close()
	if info, err = os.Stat(path); err != nil { // again, now that no other server can be growing it
		return nil, err
	}
	err = db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return errors.New("it is cut short")
		}
		if err := checkMetaPages(path, db.Info().PageSize); err != nil {
			return err
		}
		return tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
			var previous []byte
			return bucket.ForEach(func(key, _ []byte) error {
				if bytes.Compare(previous, key) >= 0 || bucket.Get(key) == nil {
					return errors.New("its keys are out of order")
				}
				previous = key
				if string(name) == logBucket {
					indexes = append(indexes, binary.BigEndian.Uint64(key))
				}
				return nil
			})
		})
	})
	if err != nil {
		return nil, damaged(s.dir, fmt.Errorf("%s: %w", logFile, err))
	}
	return indexes, nil
}

// createLog builds the file under another name first. Otherwise a kill during the first start could
// leave half a file, which would look damaged.
func createLog(path string) error {
	syncParents(filepath.Dir(path))
	draft := path + ".new"
	_ = os.Remove(draft) // left by such a kill, if it is there
	db, err := bbolt.Open(draft, 0o600, &bbolt.Options{Timeout: lockTimeout})
	if err == nil {
		err = errors.Join(db.Close(), os.Link(draft, path), os.Remove(draft))
	}
	if err != nil {
		return fmt.Errorf("create %s: %w", path, err)
	}
	return nil
}

// checkMetaPages checks both of bolt's meta pages. If the newer is damaged, bolt falls back
// to the older silently, and so forgets the last entry or vote.
func checkMetaPages(path string, pageSize int) error {
	const headerBytes, summedBytes, sumBytes = 16, 56, 8
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for page := range 2 {
		meta, sum := make([]byte, summedBytes+sumBytes), fnv.New64a()
		if _, err := file.ReadAt(meta, int64(page*pageSize+headerBytes)); err != nil {
			return err
		}
		sum.Write(meta[:summedBytes])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[summedBytes:]) {
			return fmt.Errorf("page %d does not match its checksum", page)
		}
	}
	return nil
}

// checkEntries checks that every entry is intact, and that none is missing after the snapshot.
func (s *Store) checkEntries(indexes []uint64) error {
	next := s.NewestSnapshot().Index + 1
	for _, index := range indexes {
		var log raft.Log
		if err := s.readEntry(index, &log); err != nil {
			return damaged(s.dir, err)
		}
		if index > next {
			return damaged(s.dir, fmt.Errorf("neither the log nor a snapshot holds entry %d", next))
		}
		next = max(next, index+1)
		s.sizes.add(&log)
	}
	return nil
}
