package complete

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/connection"
	"github.com/berth/berth/internal/cli/kind"
	"github.com/berth/berth/internal/cli/render"
	"github.com/berth/berth/internal/cli/settings"
)

// timeout is how long a silent server may hold up a shell.
const timeout = 2 * time.Second

// fromCluster lists names from the cluster that the command line being completed would reach, and none
// after any failure. Reads are stale, so that they do not wait for a leader.
func fromCluster[T any](cmd *cobra.Command,
	list func(*client.Client, context.Context, ...client.Option) (*api.List[T], error),
	describe func(*T) Candidate,
	options ...client.Option,
) (candidates []Candidate) {
	if settings.Read(cmd) != nil {
		return nil
	}
	ctx, giveUp := context.WithTimeout(cmd.Context(), timeout)
	defer giveUp()
	c, err := connection.FailFastClient(cmd, timeout, giveUp)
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

// Hosts is a Source of the cluster's host names.
func Hosts(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, (*client.Client).Hosts, func(h *api.Host) Candidate { return Candidate{h.Name, render.HostState(h)} })
}

// Workloads is a Source of the cluster's workload names.
func Workloads(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, (*client.Client).Workloads, func(w *api.Workload) Candidate { return Candidate{w.Name, w.DisplayName} })
}

// Teams is a Source of the cluster's team names.
func Teams(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, (*client.Client).Teams, func(t *api.Team) Candidate { return Candidate{word: t.Name} })
}

// Placements is a Source of placement ids or, once the typed prefix is not a number, of replicas such as web/0.
func Placements(cmd *cobra.Command, typed string) []Candidate {
	var options []client.Option
	if workload, _, whole := strings.Cut(typed, "/"); whole {
		options = append(options, client.OfWorkload(workload))
	}
	byID := strings.Trim(typed, "0123456789") == ""
	return fromCluster(cmd, (*client.Client).Placements, func(p *api.Placement) Candidate {
		if byID {
			return Candidate{render.Number(p.ID), render.ReplicaName(p) + " on " + p.Host}
		}
		return Candidate{p.Workload + "/" + strconv.Itoa(p.Replica), strings.TrimSpace(p.DisplayName + " on " + p.Host)}
	}, options...)
}

// Tokens is a Source of the cluster's token names.
func Tokens(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, (*client.Client).Tokens, func(t *api.Token) Candidate { return Candidate{t.Name, string(t.Role)} })
}

// Peers is a Source of the cluster's server names.
func Peers(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, func(c *client.Client, ctx context.Context, _ ...client.Option) (*api.List[api.Peer], error) {
		status, err := c.Status(ctx)
		if err != nil {
			return nil, err
		}
		return &api.List[api.Peer]{Items: status.Peers}, nil
	}, func(p *api.Peer) Candidate { return Candidate{p.Name, string(p.Role)} })
}

// Rollouts is a Source of the names of the workloads that have an update.
func Rollouts(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, (*client.Client).Workloads, func(w *api.Workload) Candidate {
		if w.Status == nil || w.Status.Rollout == nil {
			return Candidate{} // which matches nothing
		}
		return Candidate{w.Name, string(w.Status.Rollout.State)}
	})
}

// Versions is a Source of the versions of the workload that is the command's first argument.
func Versions(cmd *cobra.Command, _ string) []Candidate {
	if cmd.Flags().NArg() == 0 {
		return nil
	}
	return fromCluster(cmd, func(c *client.Client, ctx context.Context, options ...client.Option) (*api.List[api.Version], error) {
		return c.Versions(ctx, cmd.Flags().Arg(0), options...)
	}, func(v *api.Version) Candidate { return Candidate{render.Number(v.Version), render.Timestamp(v.Time)} })
}

// Stopping is a Source of the ids of the placements that are stopping.
func Stopping(cmd *cobra.Command, _ string) []Candidate {
	return fromCluster(cmd, func(c *client.Client, ctx context.Context, options ...client.Option) (*api.List[api.Placement], error) {
		hosts, err := c.Hosts(ctx, options...)
		stopping := new(api.List[api.Placement])
		for i := 0; err == nil && i < len(hosts.Items); i++ {
			stopping.Items = append(stopping.Items, hosts.Items[i].Status.Stopping...)
		}
		return stopping, err
	}, func(p *api.Placement) Candidate {
		return Candidate{render.Number(p.ID), render.ReplicaName(p) + " on " + p.Host}
	})
}

// Stacks is a Source of the stacks that have objects of the kind that is the command's first argument.
func Stacks(cmd *cobra.Command, _ string) []Candidate {
	switch k, _ := kind.Parse(cmd.Flags().Arg(0)); k {
	case kind.Host:
		return fromCluster(cmd, (*client.Client).Hosts, func(h *api.Host) Candidate { return Candidate{word: h.Stack} })
	case kind.Team:
		return fromCluster(cmd, (*client.Client).Teams, func(t *api.Team) Candidate { return Candidate{word: t.Stack} })
	default:
		return fromCluster(cmd, (*client.Client).Workloads, func(w *api.Workload) Candidate { return Candidate{word: w.Stack} })
	}
}
