// Demo kills the leader of a real cluster together with a host, asks for more work during the
// election, and fails if any of it reaches a host that is dedicated to other work. It then releases a good
// version of a web server and a broken one, and fails if any request does.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

const dedicatedHost = "h4"

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-TO-BERTH")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "demo failed:", err)
		os.Exit(1)
	}
}

type demo struct {
	*localcluster.Cluster
	client *client.Client
	agents []*localcluster.Process
}

func run(binary string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "berth-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cluster, err := localcluster.New(binary, dir, 3, "--host-suspect-after", "2s", "--host-lost-after", "3s")
	if err != nil {
		return err
	}
	d := &demo{Cluster: cluster, client: cluster.Client()}
	defer d.stopReplicas() // after the agents have gone, or they would start them again
	defer cluster.Close()
	for _, act := range []func(context.Context) error{d.buildExamples, d.start, d.place, d.killLeader, d.killMajority, d.release, d.verify} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	return nil
}

func say(format string, args ...any) { fmt.Printf("\n# "+format+"\n", args...) }

// show runs command lines in view of the audience.
func (d *demo) show(ctx context.Context, lines ...string) error {
	for _, line := range lines {
		fmt.Println("$ berth", line)
		cmd := d.Command(ctx, strings.Fields(line)...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = d.Dir, os.Stdout, os.Stdout
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("berth %s: %w", line, err)
		}
	}
	return nil
}

func (d *demo) awaitHost(ctx context.Context, name string, state api.HostState) error {
	return localcluster.Await(ctx, func() error {
		h, err := d.client.Host(ctx, name)
		if err == nil && h.Status.State != state {
			err = fmt.Errorf("%s is %s, not %s", name, h.Status.State, state)
		}
		return err
	})
}

func (d *demo) start(ctx context.Context) error {
	say("Three servers and four hosts. %s admits only work labelled datacenter=test.", dedicatedHost)
	if err := d.Start(ctx); err != nil {
		return err
	}
	d.agents = []*localcluster.Process{d.Agent("h1"), d.Agent("h2"), d.Agent("h3"), d.Agent(dedicatedHost, "--require-any", "datacenter=test")}
	for _, agent := range d.agents {
		agent.Args = append(agent.Args, "--exec", d.hookCommand(agent.Name))
		if err := agent.Start(); err != nil {
			return err
		}
		if err := d.awaitHost(ctx, agent.Name, api.HostReady); err != nil {
			return err
		}
	}
	return d.show(ctx, "status")
}

func (d *demo) place(ctx context.Context) error {
	say("Three replicas, at most one to a host, and a log shipper for every host that will have it.")
	return d.show(ctx, "place web --replicas 3 --max-per host=1", "place logs --per-host")
}

func (d *demo) killLeader(ctx context.Context) error {
	leader, _, err := d.Leader(ctx)
	if err != nil {
		return err
	}
	say("kill -9 the leader (%s) and the host h1 together, and scale to four during the election.", leader.Name)
	killed := time.Now()
	leader.Signal(syscall.SIGKILL)
	d.agents[0].Signal(syscall.SIGKILL)
	if _, err := d.client.Scale(ctx, "web", 4); err != nil {
		return fmt.Errorf("scale during the election: %w", err)
	}
	fmt.Printf("The request succeeded %d ms after the kill, with no error.\n", time.Since(killed).Milliseconds())
	if err := d.awaitHost(ctx, "h1", api.HostLost); err != nil {
		return err
	}
	return d.show(ctx, "status", "get placements --workload web", "why web")
}

func (d *demo) killMajority(ctx context.Context) error {
	leader, _, err := d.Leader(ctx)
	if err != nil {
		return err
	}
	say("kill -9 the new leader (%s) too. One server of three refuses, and guesses nothing.", leader.Name)
	leader.Kill()
	if d.show(ctx, "place more") == nil {
		return errors.New("work was placed without a quorum")
	}
	say("Restart both.")
	return d.Start(ctx)
}

func (d *demo) verify(ctx context.Context) error {
	if err := d.show(ctx, "get workloads", "audit"); err != nil {
		return err
	}
	revisions := 0
	for revision, err := range d.client.Events(ctx) {
		if err != nil {
			return err
		}
		revisions++
		for _, e := range revision.Events {
			if p := e.Placement; p != nil && (p.Host == dedicatedHost || p.Workload == "more") {
				return fmt.Errorf("a rule was broken: in revision %d, %s was placed on %s", revision.Revision, p.Workload, p.Host)
			}
		}
	}
	say("In none of the %d revisions did anything reach %s.", revisions, dedicatedHost)
	return nil
}
