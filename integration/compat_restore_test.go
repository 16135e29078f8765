package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/api"
)

func TestTheLastReleaseShowsTheEventOfARestore(t *testing.T) {
	t.Parallel()
	old := released(t, "berth")
	c := startMixed(t, []string{binary, old})
	c.makeLeader(c.Servers[0])
	c.Binary = old
	for _, hosts := range [][]string{nil, {"h1"}} {
		c.declare(hosts...)
		file := filepath.Join(t.TempDir(), "berth.backup")
		c.berth("snapshot", "save", file)
		last := must(c.api.PutWorkload(c.ctx, api.Workload{Name: "undone"}))(t)
		c.berth("snapshot", "restore", file)
		for _, s := range c.Servers {
			wantText(t, strings.ToLower(c.berth("events", "--server", s.Address)), "restore", "backup")
			if status, _, err := send(c.ctx, s, "GET", fmt.Sprint("/v1/events?after=", last.Revision), ""); status != http.StatusGone {
				t.Errorf("%s answers %d to a watcher from before the restore: %v", s.Name, status, err)
			}
		}
		c.audit()
	}
}
