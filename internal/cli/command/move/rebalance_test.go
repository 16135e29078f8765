package move_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli"
	"github.com/berth/berth/server"
)

// lopsided runs a server that has four replicas with a handover on h1 and none on h2, and answers each successor with
// act. It returns a function that runs a command against that server.
func lopsided(t *testing.T, act func(context.Context, *client.Client, uint64) (*api.Result, error)) func(line string) (code int, output string) {
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := server.New(server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir()})
	check(s, err)
	c, err := client.New(client.Config{Servers: []string{s.Addr()}})
	check(c, err)
	ctx, running := t.Context(), new(sync.WaitGroup)
	t.Cleanup(running.Wait)
	running.Go(func() { _ = s.Run(ctx) }) // if it fails, so does every call
	check(c.DeclareHost(ctx, api.Host{Name: "h1", Agentless: true}))
	check(c.Place(ctx, api.Workload{Name: "web", Replicas: new(4), Handover: "1h"}))
	check(c.DeclareHost(ctx, api.Host{Name: "h2", Agentless: true}))
	running.Go(func() {
		for revision, err := range c.Watch(ctx, client.OnHost("h2")) {
			if err != nil && ctx.Err() == nil {
				t.Error(err)
			}
			for _, e := range revision.Events {
				if e.Type == api.EventPlaced {
					_, _ = act(ctx, c, e.Placement.ID) // if it fails, so does the wait
				}
			}
		}
	})
	return func(line string) (int, string) {
		var output strings.Builder
		code := cli.Main(append(strings.Fields(line), "--server", s.Addr()), strings.NewReader(""), &output, &output)
		return code, output.String()
	}
}

func TestRebalancingWaitsForItsMovesAndRunsAgain(t *testing.T) {
	ready := func(ctx context.Context, c *client.Client, id uint64) (*api.Result, error) { return c.Ready(ctx, id) }
	fail := func(ctx context.Context, c *client.Client, id uint64) (*api.Result, error) {
		return c.Fail(ctx, id, "no")
	}
	for i, c := range []struct {
		act        func(context.Context, *client.Client, uint64) (*api.Result, error)
		flags      string
		code, onH2 int
		says       string
	}{
		{ready, "--timeout 1m", 0, 2, "Made 2 moves."},
		{ready, "--timeout 1m --max-moves 1", 0, 1, "Made 1 move."},
		{fail, "--timeout 1m", 1, 0, "stays on h1, since its move was given up"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			berth := lopsided(t, c.act)
			if code, output := berth("rebalance --wait " + c.flags); code != c.code || !strings.Contains(output, c.says) {
				t.Errorf("want exit %d and %q, got %d:\n%s", c.code, c.says, code, output)
			}
			if _, output := berth("get placements --host h2"); strings.Count(output, " active") != c.onH2 {
				t.Errorf("want %d active on h2:\n%s", c.onH2, output)
			}
		})
	}
}
