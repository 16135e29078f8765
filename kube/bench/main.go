// Bench measures berth-kube beside kube-scheduler and bare Bindings. Each contestant gets a new control plane on loopback.
// docs/kubernetes.md says what the figures mean.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/kube/internal/kubetest"
)

var (
	berthBinary  = flag.String("berth", "../bin/berth", "the path of berth")
	bridgeBinary = flag.String("bridge", "../bin/berth-kube", "the path of berth-kube")
	only         = flag.String("only", "plain,apart,pause,start", "the rows to measure")
	servers      = flag.Int("servers", 3, "Berth's servers; pause always has three")
	nodeCount    = flag.Int("nodes", 200, "Nodes, for plain, apart and pause")
	podCount     = flag.Int("pods", 2000, "pending pods, for plain and apart")
	setSize      = flag.Int("set", 100, "pods that keep apart from each other")
	kills        = flag.Int("kills", 3, "kills of a bridge, and of Berth's leader; kube-scheduler is killed once")
	startNodes   = flag.Int("start-nodes", 5000, "Nodes, for start")
	startPods    = flag.Int("start-pods", 50000, "bound pods, for start")
	timeout      = flag.Duration("timeout", 8*time.Minute, "the longest that the whole run may take")
)

var rows = map[string]func(context.Context) error{
	"plain": func(ctx context.Context) error { return measureBinding(ctx, false) },
	"apart": func(ctx context.Context) error { return measureBinding(ctx, true) },
	"pause": measurePauses,
	"start": measureStart,
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench failed:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	names := strings.Split(*only, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return rows[name] == nil }); i >= 0 {
		return fmt.Errorf("-only takes plain, apart, pause and start, not %q", names[i])
	}
	if min(*servers, *nodeCount, *podCount-1, *setSize, *kills, *startNodes, *startPods) < 1 {
		return errors.New("every size must be at least 1, and -pods at least 2")
	}
	if err := kubetest.Installed(); err != nil {
		return err
	}
	for _, path := range []*string{berthBinary, bridgeBinary} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	began := time.Now()
	// One row's failure does not cost the figures of the others.
	for _, name := range names {
		if failure := rows[name](ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	fmt.Printf("\nThe run took %.0f s.\n", time.Since(began).Seconds())
	return err
}
