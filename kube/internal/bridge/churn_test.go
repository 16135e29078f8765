package bridge_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth/berth/kube/internal/kubeapi"
	"github.com/berth/berth/kube/internal/kubetest"
)

const (
	// The churn keeps more pods than fit on churnNodes of nodeMillis each.
	churnNodes, nodeMillis, churnPods = 8, 4000, 30
	churnInterval                     = 15 * time.Millisecond
	// foreignNode is kept for another scheduler by a taint, since two that share a Node can always overfill it.
	foreignNode = "foreign"
)

// replay follows the pod watch, and checks the Nodes at every version.
type replay struct {
	mu   sync.Mutex
	pods map[types.UID]*v1.Pod
	// bindings counts the pods that the bridges were seen to bind, and fullest is the most cpu that a Node held.
	bindings int
	fullest  int64
	breaches []string
	// listed is false while the watch is broken.
	listed bool
}

func (p *replay) run(ctx context.Context, kube *kubeapi.Client) {
	for ; ctx.Err() == nil; time.Sleep(churnInterval) {
		var list v1.PodList
		if kube.REST().Get().Resource("pods").Do(ctx).Into(&list) != nil {
			continue
		}
		p.mu.Lock()
		p.pods, p.listed = map[types.UID]*v1.Pod{}, true
		for i := range list.Items {
			p.pods[list.Items[i].UID] = &list.Items[i]
		}
		p.check(list.ResourceVersion)
		p.mu.Unlock()
		if w, err := kube.REST().Get().Resource("pods").Param("watch", "true").Param("resourceVersion", list.ResourceVersion).Watch(ctx); err == nil {
			for event := range w.ResultChan() {
				if pod, ok := event.Object.(*v1.Pod); ok {
					p.apply(pod, event.Type == watch.Deleted)
				}
			}
		}
		p.mu.Lock()
		p.listed = false
		p.mu.Unlock()
	}
}

func (p *replay) apply(pod *v1.Pod, deleted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.pods[pod.UID]; old != nil && old.Spec.NodeName == "" && pod.Spec.NodeName != "" {
		p.bindings++
	}
	if p.pods[pod.UID] = pod; deleted {
		delete(p.pods, pod.UID)
	}
	p.check(pod.ResourceVersion)
}

func (p *replay) check(version string) {
	millis, loners := map[string]int64{}, map[string]int{}
	for _, pod := range p.pods {
		node := pod.Spec.NodeName
		if node == "" || node == foreignNode {
			continue
		}
		millis[node] += pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		if pod.Spec.Affinity != nil {
			loners[node]++
		}
		p.fullest = max(p.fullest, millis[node])
		unscheduled := slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Status != v1.ConditionTrue })
		if (millis[node] > nodeMillis || loners[node] > 1 || unscheduled) && len(p.breaches) < 10 {
			p.breaches = append(p.breaches, fmt.Sprintf("at version %s, %s holds %dm and %d pods that must be apart, and %s has the conditions %v",
				version, node, millis[node], loners[node], pod.Name, pod.Status.Conditions))
		}
	}
}

func (p *replay) bound() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bindings
}

// pick returns the number of pods, and one of them, mostly a bound one. It returns none while the watch is broken: if no
// pod ends then, the list that follows shows any Node that was overfilled meanwhile.
func (p *replay) pick(random *rand.Rand) (count int, picked *v1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.listed || len(p.pods) == 0 {
		return len(p.pods), nil
	}
	pods := slices.SortedFunc(maps.Values(p.pods), func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	if picked = pods[random.IntN(len(pods))]; picked.Spec.NodeName == "" {
		picked = pods[random.IntN(len(pods))]
	}
	return len(pods), picked.DeepCopy()
}

// churn creates, changes and ends pods, and cordons Nodes, until ctx ends. Its requests may fail, as the API server does.
func churn(ctx context.Context, cluster *kubetest.Cluster, seen *replay, random *rand.Rand) {
	// A request that was cut off could land after the test has compared the two sides.
	calls := context.WithoutCancel(ctx)
	for i := 0; ctx.Err() == nil; i++ {
		time.Sleep(churnInterval)
		count, picked := seen.pick(random)
		switch roll := random.IntN(20); {
		case count < churnPods:
			pod := newPod(fmt.Sprint("churn-", i), fmt.Sprint(500*(1+random.IntN(4)), "m"))
			if roll == 0 {
				foreign(pod, foreignNode)
			} else if roll < 5 {
				pod.Labels, pod.Spec.Affinity = map[string]string{"app": "loner"}, apartFrom(v1.PodAffinityTerm{}, "loner")
			}
			_ = cluster.Create(calls, pod)
		case picked == nil:
		case roll < 2:
			node := newNode(fmt.Sprint("n", random.IntN(2)), "0")
			_ = cluster.Patch(calls, node, fmt.Sprintf(`{"spec": {"unschedulable": %t}}`, roll == 0))
		case roll < 5:
			_ = cluster.Patch(calls, picked, fmt.Sprintf(`{"metadata": {"labels": {"turn": "%d"}}}`, i))
		case roll < 8:
			_ = cluster.Terminate(calls, picked)
		default:
			_ = cluster.Delete(calls, picked)
		}
	}
}

// slowWatches is a proxy of the API server that can hold back what watches say, while other requests pass.
type slowWatches struct {
	held       sync.RWMutex
	kubeconfig string
}

func (r *rig) slowWatches() *slowWatches {
	s := &slowWatches{kubeconfig: filepath.Join(r.t.TempDir(), "kubeconfig")}
	config, err := clientcmd.BuildConfigFromFlags("", r.BridgeConfig)
	r.must(err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: r.Address})
	proxy.Transport, err = rest.TransportFor(config)
	r.must(err)
	proxy.FlushInterval, proxy.ErrorLog = -1, hclog.NewNullLogger().StandardLogger(nil)
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.Request.URL.Query().Has("watch") {
			response.Body = heldBody{response.Body, &s.held}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	r.t.Cleanup(func() {
		r.servers.Close()
		server.Close()
	})
	r.must(os.WriteFile(s.kubeconfig, fmt.Appendf(nil,
		"{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}", server.URL), 0o600))
	return s
}

type heldBody struct {
	io.ReadCloser
	held *sync.RWMutex
}

func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.held.RLock()
	defer b.held.RUnlock()
	return n, err
}
