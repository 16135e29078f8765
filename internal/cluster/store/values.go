package store

import (
	"encoding/json"
	"fmt"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// ErrNotStored is the error of GetJSON for a key that has never been set.
var ErrNotStored = raftboltdb.ErrKeyNotFound

// GetJSON reads a value that SetJSON stored. If it is damaged, the error calls it what.
func (s *Store) GetJSON(key, what string, into any) error {
	stored, err := s.Get([]byte(key))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(stored, into); err != nil {
		return damaged(s.dir, fmt.Errorf("%s: %w", what, err))
	}
	return nil
}

// SetJSON stores a value beside Raft's votes. A release that does not know the key ignores it.
func (s *Store) SetJSON(key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Set([]byte(key), data)
}
