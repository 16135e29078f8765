package cli

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// completionTimeout is how long a silent server may hold up a shell.
const completionTimeout = 2 * time.Second

// fromCluster lists names from the cluster that the command line being completed would reach, and none
// after any failure. Reads are stale, so that they do not wait for a leader.
func fromCluster[T any](cmd *cobra.Command,
	list func(*client.Client, context.Context, ...client.Option) (*api.List[T], error),
	describe func(*T) candidate,
	options ...client.Option,
) (candidates []candidate) {
	if readSettings(cmd) != nil {
		return nil
	}
	ctx, giveUp := context.WithTimeout(cmd.Context(), completionTimeout)
	defer giveUp()
	connection := connectionOf(cmd)
	var failures atomic.Int64
	c, err := connection.clientThrough(func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		// The client would keep trying, in case the servers are restarting.
		if err != nil && failures.Add(1) > 2*int64(len(connection.servers)) {
			giveUp()
		}
		return response, err
	})
	if err != nil {
		return nil
	}
	defer c.Close()
	found, err := list(c, ctx, append(options, client.Stale())...)
	if err != nil {
		return nil
	}
	for i := range found.Items {
		candidates = append(candidates, describe(&found.Items[i]))
	}
	return candidates
}

func hostNames(cmd *cobra.Command, _ string) []candidate {
	return fromCluster(cmd, (*client.Client).Hosts, func(h *api.Host) candidate { return candidate{h.Name, hostState(h)} })
}

func workloadNames(cmd *cobra.Command, _ string) []candidate {
	return fromCluster(cmd, (*client.Client).Workloads, func(w *api.Workload) candidate { return candidate{word: w.Name} })
}

// placementNames lists ids, or replicas such as web/0 once what is typed is no number.
func placementNames(cmd *cobra.Command, typed string) []candidate {
	var options []client.Option
	if workload, _, whole := strings.Cut(typed, "/"); whole {
		options = append(options, client.OfWorkload(workload))
	}
	byID := strings.Trim(typed, "0123456789") == ""
	return fromCluster(cmd, (*client.Client).Placements, func(p *api.Placement) candidate {
		if byID {
			return candidate{number(p.ID), replicaName(p) + " on " + p.Host}
		}
		return candidate{replicaName(p), "on " + p.Host}
	}, options...)
}

func tokenNames(cmd *cobra.Command, _ string) []candidate {
	return fromCluster(cmd, (*client.Client).Tokens, func(t *api.Token) candidate { return candidate{t.Name, string(t.Role)} })
}

func peerNames(cmd *cobra.Command, _ string) []candidate {
	return fromCluster(cmd, func(c *client.Client, ctx context.Context, _ ...client.Option) (*api.List[api.Peer], error) {
		status, err := c.Status(ctx)
		if err != nil {
			return nil, err
		}
		return peerList(status), nil
	}, func(p *api.Peer) candidate { return candidate{p.Name, string(p.Role)} })
}
