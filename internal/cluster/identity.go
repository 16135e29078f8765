package cluster

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

const (
	identityKey = "BerthIdentity"
	// directoryFormat is the version of the data directory's layout.
	directoryFormat = 1
)

// identity is who a server is. It lives in the same file as the log and the votes, so that it
// cannot outlast them.
type identity struct {
	Format int           `json:"format"`
	Member raft.ServerID `json:"member"`
	// Cluster guards Raft's connections. It is empty until this server belongs to a cluster.
	Cluster string `json:"cluster,omitempty"`
	// Founders are the first members, if this server was one. If it came later, Joined are the members
	// that it found, which stand in until the log arrives.
	Founders []Member `json:"founders,omitempty"`
	Joined   []Member `json:"joined,omitempty"`
	// Supersedes are the ids that the cluster had before each recovery, oldest first.
	Supersedes []string `json:"supersedes,omitempty"`
	// Removed says how this server learned that it is no longer a member.
	Removed string `json:"removed,omitempty"`
}

// readIdentity returns raftboltdb.ErrKeyNotFound if there is none yet.
func (s *store) readIdentity() (*identity, error) {
	stored, err := s.Get([]byte(identityKey))
	if err != nil {
		return nil, err
	}
	id := new(identity)
	if err := json.Unmarshal(stored, id); err != nil {
		return nil, damaged(s.dir, fmt.Errorf("this server's identity: %w", err))
	}
	if id.Format != directoryFormat {
		return nil, fmt.Errorf("the data directory %s has format version %d and this build reads %d; upgrade this server", s.dir, id.Format, directoryFormat)
	}
	return id, nil
}

func (c *Cluster) loadIdentity() error {
	dir := c.config.DataDir
	id, err := c.store.readIdentity()
	switch {
	case errors.Is(err, raftboltdb.ErrKeyNotFound):
		return c.newIdentity()
	case err != nil:
		return err
	case nameOf(id.Member) != c.config.Name:
		return fmt.Errorf("the data directory %s belongs to the server %s; use --name %[2]s, or another --data-dir", dir, nameOf(id.Member))
	case id.Removed != "":
		return c.removedError(id.Removed)
	}
	c.identity.Store(id)
	return nil
}

func (c *Cluster) newIdentity() error {
	used, err := raft.HasExistingState(c.store, c.store, c.store.snapshots)
	if err != nil {
		return fmt.Errorf("read %s: %w", c.config.DataDir, err)
	}
	if used {
		return fmt.Errorf("the data directory %s has data but has lost its %s; restore the file, or empty the directory", c.config.DataDir, logFile)
	}
	random := strings.ToLower(rand.Text()[:12])
	return c.saveIdentity(identity{Format: directoryFormat, Member: raft.ServerID(c.config.Name + "/" + random)})
}

func (c *Cluster) saveIdentity(id identity) error {
	data, err := json.Marshal(id)
	if err == nil {
		err = c.store.Set([]byte(identityKey), data)
	}
	if err != nil {
		return fmt.Errorf("save this server's identity: %w", err)
	}
	c.identity.Store(&id)
	return nil
}

const nameSeparator = ", "
