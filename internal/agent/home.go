package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

const codeOtherCluster api.Code = "other-cluster"

// Home is the one cluster whose lists reach the hook. An emptied cluster has a new id, so its empty
// list cannot stop the host's work.
type Home struct {
	path string
	// chosen is the operator's choice. It is stored only once that cluster answers, so a typo forgets nothing.
	chosen string

	mu     sync.Mutex
	stored string
}

// OpenHome reads the id that a host's agent remembers, once its Instance is open. With none
// remembered and none chosen, the first cluster to answer becomes its home.
func OpenHome(stateDir, host, chosen string) (*Home, error) {
	h := &Home{path: filepath.Join(stateDir, host, "cluster"), chosen: chosen}
	content, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	if h.stored = strings.TrimSpace(string(content)); err == nil {
		err = spec.CheckName(h.stored)
	}
	if err != nil && chosen == "" {
		return nil, fmt.Errorf("read the cluster's id from %s (or give it with --cluster): %w", h.path, err)
	}
	return h, nil
}

// admit returns nil only for the home cluster, and only once its id is on disk.
func (h *Home) admit(cluster string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch home := cmp.Or(h.chosen, h.stored, cluster); {
	case spec.CheckName(cluster) != nil:
		return errors.New("the server did not say which cluster it belongs to")
	case cluster != home:
		return &api.Problem{Code: codeOtherCluster, Detail: fmt.Sprintf(
			"this host belongs to the cluster %s, and the servers are of %s; restore a backup there, or to move the host, restart its agent with --cluster %[2]s", home, cluster)}
	case cluster == h.stored:
		return nil
	}
	if err := replaceFile(h.path, cluster+"\n"); err != nil {
		return fmt.Errorf("remember the cluster's id: %w", err)
	}
	h.stored = cluster
	return nil
}

// replaceFile leaves the old content or the new, whenever the machine stops.
func replaceFile(path, content string) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
