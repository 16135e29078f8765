package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/berth/berth/integration/chaos/disk"
)

var errNoFUSE = errors.New("the disk faults need a FUSE mount, and this machine gives none")

// dataFolder is the data directory on a simulated disk. It is not the root, so that the server must create it.
const dataFolder = "data"

// canMount tries a mount, and undoes it.
func canMount() error {
	_, unmount, err := disk.New().Mount(os.TempDir())
	if err != nil {
		return fmt.Errorf("%w: %w", errNoFUSE, err)
	}
	unmount()
	return nil
}

// mountDisk gives a server that has never run a simulated disk.
func (s *server) mountDisk() error {
	d := disk.New()
	root, unmount, err := d.Mount(filepath.Dir(s.dataDir))
	if err != nil {
		return fmt.Errorf("%w: %w", errNoFUSE, err)
	}
	s.disk, s.unmount = d, unmount
	s.Args[slices.Index(s.Args, s.dataDir)] = filepath.Join(root, dataFolder)
	return nil
}

// find returns the paths in a server's data directory that match a pattern.
func (s *server) find(pattern string) []string {
	if s.disk != nil {
		return s.disk.Glob(filepath.Join(dataFolder, pattern))
	}
	paths, _ := filepath.Glob(filepath.Join(s.dataDir, pattern)) // the patterns are well formed
	return paths
}

func (c *cluster) mendDisks() {
	for _, s := range c.servers {
		if s.disk != nil {
			s.disk.Impair(disk.Impairment{})
		}
	}
}

// saveDisks copies the simulated disks to where real data directories would be.
func (c *cluster) saveDisks() (err error) {
	for _, s := range c.servers {
		if s.disk != nil {
			err = errors.Join(err, s.disk.Save(s.dataDir))
		}
	}
	return err
}
