package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
	"github.com/berth/berth/internal/cluster/store/logfile"
)

const (
	// identityKey is in the same file as the log and the votes, so that the identity cannot outlast them.
	identityKey = logfile.IdentityKey
	// layout is the version of the data directory's layout.
	layout = 1
)

// Identity returns the identity that was last read or saved.
func (s *Store) Identity() member.Identity { return *s.identity.Load() }

// ReadIdentity loads the identity of a directory that has been used.
func (s *Store) ReadIdentity() error {
	id := new(member.Identity)
	if err := s.GetJSON(identityKey, "this server's identity", id); err != nil {
		return err
	}
	if id.Layout != layout {
		return fmt.Errorf("the data directory %s has format version %d and this build reads %d; upgrade this server", s.dir, id.Layout, layout)
	}
	s.identity.Store(id)
	return nil
}

// Claim loads the identity of the server with a name, or gives it one if the directory is new.
func (s *Store) Claim(name string) error {
	err := s.ReadIdentity()
	if errors.Is(err, ErrNotStored) {
		return s.createIdentity(name)
	} else if err != nil {
		return err
	}
	if owner := member.NameOf(s.Identity().Member); owner != name {
		return fmt.Errorf("the data directory %s belongs to the server %s; use --name %[2]s, or another --data-dir", s.dir, owner)
	}
	return nil
}

func (s *Store) createIdentity(name string) error {
	used, err := s.HasRaftState()
	if err != nil {
		return err
	}
	if used {
		return fmt.Errorf("the data directory %s has data but has lost its %s; restore the file, or empty the directory", s.dir, logFile)
	}
	random := strings.ToLower(rand.Text()[:12])
	return s.SaveIdentity(member.Identity{Member: raft.ServerID(name + "/" + random)})
}

// SaveIdentity replaces the identity.
func (s *Store) SaveIdentity(id member.Identity) error {
	id.Layout = layout
	if err := s.SetJSON(identityKey, id); err != nil {
		return fmt.Errorf("save this server's identity: %w", err)
	}
	s.identity.Store(&id)
	return nil
}
