package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/kube/internal/kubeapi"
	"github.com/berth/berth/kube/internal/podspec"
)

const (
	// writers is how many Nodes are written at once.
	writers = 4
	// A Node that could not be written is tried again after a wait that doubles from firstRetry to lastRetry.
	firstRetry = 10 * time.Millisecond
	lastRetry  = 15 * time.Second
	// maxConflicts is how many lost races in a row are answered at once, with no wait.
	maxConflicts = 5
	writeTimeout = 30 * time.Second
)

// Writer keeps Nodes' labels and taints as their hosts declare them. Any number of Writers can serve one cluster.
type Writer struct {
	kube    *kubeapi.Client
	berth   *client.Client
	cluster string
	log     hclog.Logger
	// queue holds each Node's name at most once.
	queue workqueue.TypedRateLimitingInterface[string]

	patches, failures atomic.Uint64

	mu       sync.Mutex
	warnings map[string][]string // those last logged, by Node
}

// NewWriter returns a Writer that does nothing until it is Run.
func NewWriter(kube *kubeapi.Client, berth *client.Client, cluster string, log hclog.Logger) *Writer {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry)
	return &Writer{
		kube: kube, berth: berth, cluster: cluster, log: log,
		queue: workqueue.NewTypedRateLimitingQueue(backoff), warnings: map[string][]string{},
	}
}

// Notice is to be called with the latest known Node and host whenever either changes. Nil stands for one that does not exist.
// It does not block, and a Node that matches costs no request.
func (w *Writer) Notice(name string, node *v1.Node, host *api.Host) {
	var change Change
	if node != nil && mirrors(host, w.cluster) {
		change = Plan(node, host)
	}
	w.warnOnce(name, change.Warnings)
	if !change.Empty() {
		w.queue.Add(name)
	}
}

// Run writes until the context ends.
func (w *Writer) Run(ctx context.Context) {
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for w.writeNext(ctx) {
			}
		})
	}
	<-ctx.Done()
	w.queue.ShutDown()
	group.Wait()
}

// Counts are a Writer's figures for metrics.
type Counts struct {
	// Patches and Failures count writes to Nodes since the start. A lost race is neither.
	Patches, Failures uint64
	// Unwritable is how many declared labels and taints cannot be written now.
	Unwritable int
}

// Counts returns the figures as they are now.
func (w *Writer) Counts() Counts {
	counts := Counts{Patches: w.patches.Load(), Failures: w.failures.Load()}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, warnings := range w.warnings {
		counts.Unwritable += len(warnings)
	}
	return counts
}

func (w *Writer) warnOnce(name string, warnings []string) {
	w.mu.Lock()
	logged := w.warnings[name]
	if len(warnings) == 0 {
		delete(w.warnings, name)
	} else {
		w.warnings[name] = warnings
	}
	w.mu.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(logged, warning) {
			w.log.Warn(warning, "node", name)
		}
	}
}

func (w *Writer) writeNext(ctx context.Context) (more bool) {
	name, stopped := w.queue.Get()
	if stopped {
		return false
	}
	defer w.queue.Done(name)
	err := w.write(ctx, name)
	for conflicts := 1; apierrors.IsConflict(err) && conflicts < maxConflicts; conflicts++ {
		err = w.write(ctx, name)
	}
	switch {
	case ctx.Err() != nil:
		return false
	case err == nil:
		w.queue.Forget(name)
		return true
	case !apierrors.IsConflict(err):
		w.failures.Add(1)
		if w.queue.NumRequeues(name) == 0 {
			w.log.Warn("cannot write a Node's labels and taints; trying again", "node", name, "error", err)
		}
	}
	w.queue.AddRateLimited(name)
	return true
}

// write plans from the live Node and then the live host, in that order. If another replica writes a newer declaration than
// the one read here, it does so after the Node was read, and so this patch conflicts and cannot undo it.
func (w *Writer) write(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	node, err := w.kube.Node(ctx, name)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the Node: %w", err)
	}
	host, err := w.berth.Host(ctx, name)
	if errors.Is(err, api.CodeNotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the host: %w", err)
	}
	change := Plan(node, host)
	if change.Empty() || !mirrors(host, w.cluster) {
		return nil
	}
	if _, err := w.kube.PatchNode(ctx, name, change.Patch()); err != nil {
		return fmt.Errorf("patch the Node: %w", err)
	}
	w.patches.Add(1)
	w.log.Info("wrote a Node's labels and taints", "node", name, "changes", strings.Join(change.Steps, "; "))
	return nil
}

// mirrors reports whether a host stands for a Node of this cluster, and does not merely share its name.
func mirrors(host *api.Host, cluster string) bool {
	return host != nil && host.Status != nil && host.Status.Reported.Labels[podspec.ClusterLabel] == cluster
}
