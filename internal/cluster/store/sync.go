package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// syncDir makes the names in a directory survive a power loss. Syncing a file does not do that for its name.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, syscall.EINVAL) { // this file system has no such call
		err = nil
	}
	return errors.Join(err, dir.Close())
}

// syncParents is for a directory that may just have been created, with any number of its parents.
func syncParents(path string) {
	path, err := filepath.Abs(path)
	for err == nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		err = syncDir(path) // one that is read-only or closed to this user is not new, and nor are those above it
	}
}

// syncFound syncs what a server that was killed may have left in the cache, before anything comes to depend on it.
func (s *Store) syncFound() error {
	return errors.Join(syncDir(s.dir), syncDir(filepath.Join(s.dir, snapshotFolder)))
}
