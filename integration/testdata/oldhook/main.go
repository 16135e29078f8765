// Hook is a hook for 'berth agent --exec' that runs one process for each placement. See README.md.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/api"
)

const (
	readyLimit = time.Minute
	pollEvery  = 20 * time.Millisecond
)

// task is what this hook wants in a workload's data.
type task struct {
	Command []string `json:"command"`
	// Ready is a URL that answers 200 once the process serves. Variables in it are expanded.
	Ready string `json:"ready"`
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("hook: ")
	if len(os.Args) != 2 {
		log.Fatal("give one argument: a directory to keep track of processes in")
	}
	if err := reconcile(os.Args[1], os.Stdin); err != nil {
		log.Fatal(err)
	}
}

// reconcile makes the running processes match a list. Doing so twice changes nothing.
func reconcile(dir string, input io.Reader) error {
	var list api.List[api.Placement]
	if err := json.NewDecoder(input).Decode(&list); err != nil {
		return fmt.Errorf("read the placements: %w", err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	// Stopping comes first, since a new placement may have been given an old one's port.
	for _, entry := range entries {
		old := process(filepath.Join(dir, entry.Name()))
		wanted := slices.ContainsFunc(list.Items, func(p api.Placement) bool { return processOf(dir, p) == old })
		if !wanted && filepath.Ext(entry.Name()) == ".pid" {
			err = errors.Join(err, old.stop())
		}
	}
	var awaited []string
	for _, p := range list.Items {
		var t task
		if json.Unmarshal(p.Data, &t) != nil || len(t.Command) == 0 {
			continue // something else runs this workload
		}
		err = errors.Join(err, processOf(dir, p).start(t.Command))
		if p.State == api.PlacementStarting && t.Ready != "" {
			awaited = append(awaited, os.ExpandEnv(t.Ready))
		}
	}
	if err != nil {
		return err
	}
	// Exit 0 ends the handovers, and so stops the old copies.
	return awaitReady(awaited)
}

// processOf names a process after its data too, so that new data restarts it.
func processOf(dir string, p api.Placement) process {
	sum := sha256.Sum256(p.Data)
	return process(filepath.Join(dir, fmt.Sprintf("%s-%d-%x.pid", p.Workload[:min(len(p.Workload), 64)], p.ID, sum[:8])))
}

func awaitReady(urls []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), readyLimit)
	defer cancel()
	for _, url := range urls {
		for !answers(ctx, url) {
			if ctx.Err() != nil {
				return fmt.Errorf("%q did not answer within %s", url, readyLimit)
			}
			time.Sleep(pollEvery)
		}
	}
	return nil
}

func answers(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
