package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// peerRun is one run of a peer's driver, and where each figure is in what it prints.
type peerRun struct {
	system   string
	needs    string // a program on PATH
	command  string
	repeated bool // quick enough to take the median of several
	figures  map[measure]string
}

const (
	ratePattern    = `(\d+)/s`
	latencyPattern = `p50=([\d.]+)ms`
	pausePattern   = ` gap=(\d+)ms`
)

var peerRuns = []peerRun{
	{"SwarmKit", "", "swarmbench", true, map[measure]string{bulk: ratePattern}},
	{"SwarmKit", "", "swarmbench -spread", true, map[measure]string{spread: ratePattern}},
	{"etcd", "etcd", "peerbench etcd put", true, map[measure]string{single: ratePattern, coalesced: ratePattern, idleLatency: `clients=1 .*?` + latencyPattern}},
	{"etcd", "etcd", "peerbench etcd kill", false, map[measure]string{killPause: pausePattern}},
	{"etcd", "etcd", "peerbench etcd stop", false, map[measure]string{freezePause: pausePattern}},
	{"Nomad", "nomad", "peerbench -limit 60s nomad bulk", false, map[measure]string{bulk: ratePattern, bulkMemory: `rss_mib=\w+:(\d+)`}},
	{"Nomad", "nomad", "peerbench -limit 60s nomad single", false, map[measure]string{single: ratePattern}},
	{"Nomad", "nomad", "peerbench nomad latency", false, map[measure]string{spacedLatency: latencyPattern}},
	{"Nomad", "nomad", "peerbench nomad kill", false, map[measure]string{killPause: pausePattern}},
	{"Kubernetes", "kube-scheduler", "peerbench -limit 80s kube bulk", false, map[measure]string{bulk: ratePattern}},
	{"Kubernetes", "kube-scheduler", "peerbench -limit 80s kube single", false, map[measure]string{single: ratePattern}},
	{"Kubernetes", "kube-scheduler", "peerbench kube latency", false, map[measure]string{spacedLatency: latencyPattern}},
}

// inTestData returns a folder of the outside data that the tests use, or "" if it is not there.
func inTestData(folder string) string {
	data := os.Getenv("BERTH_TESTDATA")
	dir := filepath.Join(data, folder)
	if _, err := os.Stat(dir); data == "" || err != nil {
		return ""
	}
	return dir
}

func (b *bench) peers(ctx context.Context) error {
	if b.drivers == "" {
		fmt.Fprintln(os.Stderr, "skipping the peers: no -drivers")
		return nil
	}
	built, err := os.MkdirTemp("", "berth-drivers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(built)
	// Each is a module of its own, which keeps the peers' libraries out of Berth's.
	for name, module := range map[string]string{"peerbench": ".", "swarmbench": "swarm"} {
		build := exec.CommandContext(ctx, "go", "-C", filepath.Join(b.drivers, module), "build", "-buildvcs=false", "-o", filepath.Join(built, name))
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w: %s", name, err, output)
		}
	}
	for _, run := range peerRuns {
		if _, err := exec.LookPath(run.needs); run.needs != "" && err != nil {
			fmt.Fprintf(os.Stderr, "skipping %s: %s is not installed\n", run.command, run.needs)
			continue
		}
		for i := 0; i == 0 || run.repeated && i < b.runs; i++ {
			if err := b.runPeer(ctx, built, run); err != nil {
				return fmt.Errorf("%s: %w", run.command, err)
			}
		}
	}
	return nil
}

func (b *bench) runPeer(ctx context.Context, built string, run peerRun) error {
	words := strings.Fields(run.command)
	output, err := exec.CommandContext(ctx, filepath.Join(built, words[0]), words[1:]...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	for m, pattern := range run.figures {
		matches := regexp.MustCompile(`(?m)^RESULT .*?`+pattern).FindAllSubmatch(output, -1)
		if matches == nil {
			return fmt.Errorf("found no figure for %q in: %s", m.name, output)
		}
		for _, match := range matches {
			value, err := strconv.ParseFloat(string(match[1]), 64)
			if err != nil {
				return err
			}
			b.results.add(run.system, m, value)
		}
	}
	return nil
}
