package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/agent"
)

// agentsCommand is the first argument with which the benchmark starts itself as a process of agents.
const agentsCommand = "play-agents"

// startEvery spreads the first registrations, as a fleet is not installed in one instant.
const startEvery = 8 * time.Millisecond

// playAgents runs the real agent for every agentProcesses-th host of the large fleet, until its input ends. A line of
// input stops those of the first zone. It prints the name of each probe, and when its host was given it.
func playAgents(first int, stateDir, cluster string, servers []string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	agents, ctx := errgroup.WithContext(ctx)
	zone, loseZone := context.WithCancel(ctx)
	go func() {
		defer stop()
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			loseZone()
		}
	}()
	defer loseZone()
	for i := first; i < largeFleet && ctx.Err() == nil; i += agentProcesses {
		life := ctx
		if i%zones == 0 {
			life = zone
		}
		agents.Go(func() error { return playAgent(life, host(i, 64), stateDir, cluster, servers) })
		time.Sleep(startEvery)
	}
	return agents.Wait()
}

func playAgent(ctx context.Context, h api.Host, stateDir, cluster string, servers []string) error {
	a := &agent.Agent{
		Name: h.Name, Report: api.Report{Instance: rand.Text(), Labels: h.Labels, Resources: h.Resources},
		Logger: hclog.NewNullLogger(), Runner: &instantHook{out: os.Stdout},
	}
	var failed [4]error
	// Each agent would sync its cluster's id to a disk of its own. Here 10,000 syncs would stall the servers' disk.
	dir := filepath.Join(stateDir, h.Name)
	failed[0] = errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "cluster"), []byte(cluster), 0o600))
	a.Client, failed[1] = client.New(client.Config{Servers: servers, Spread: true})
	a.Pin, failed[2] = agent.OpenClusterPin(stateDir, h.Name, "")
	a.Ledger, failed[3] = agent.OpenLedger(stateDir, h.Name)
	if err := errors.Join(failed[:]...); err != nil {
		return err
	}
	defer a.Client.Close()
	return a.Run(ctx)
}

// instantHook takes no time and succeeds, so its agent reports every placement ready.
type instantHook struct {
	out  io.Writer
	seen map[string]bool // the probes of the last list
}

var probeInList = regexp.MustCompile(`"workload":"(` + probePrefix + `\d+)"`)

func (h *instantHook) Run(_ context.Context, list []byte) (reports []byte, err error) {
	listed := map[string]bool{}
	for _, match := range probeInList.FindAllSubmatch(list, -1) {
		name := string(match[1])
		if listed[name] = true; !h.seen[name] {
			_, err = fmt.Fprintln(h.out, name, time.Now().UnixNano())
		}
	}
	h.seen = listed
	return reports, err
}
