package httpapi

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/strictjson"
)

func (a *API) addPeer(c *call) error {
	var peer api.NewPeer
	if err := strictjson.Decode(c.body, &peer); err != nil {
		return err
	}
	if err := spec.CheckName(peer.Name); err != nil {
		return spec.Within("name", err)
	}
	if err := cluster.CheckAddress(peer.Address); err != nil {
		return spec.Within("address", err)
	}
	return a.changeCluster(c, func(ctx context.Context) error { return a.cluster.Add(ctx, peer.Name, peer.Address) })
}

func (a *API) removePeer(c *call) error {
	if err := c.expectNoFields(); err != nil {
		return err
	}
	return a.changeCluster(c, func(ctx context.Context) error { return a.cluster.Remove(ctx, c.name) })
}

func (a *API) transfer(c *call) (err error) {
	var transfer api.Transfer
	if err := c.decodeOptional(&transfer); err != nil {
		return err
	}
	if err := spec.CheckName(transfer.To); err != nil && transfer.To != "" {
		return spec.Within("to", err)
	}
	// A forwarded request is sent again when the leader changes, which is just what this one causes.
	if member, _, _ := a.cluster.Leader(); transfer.From == "" {
		transfer.From = member.Name()
		if c.body, err = json.Marshal(transfer); err != nil {
			return err
		}
	}
	return a.changeCluster(c, func(ctx context.Context) error { return a.cluster.Transfer(ctx, transfer) })
}

// changeCluster has the leader change who is a member or who leads, and answers with the status.
func (a *API) changeCluster(c *call, change func(context.Context) error) error {
	if c.r.Header.Get("If-Match") != "" {
		return spec.Invalid("If-Match", "applies only to a route that names one host or workload")
	}
	return a.reachLeader(c, attempts{there: a.relay(c), here: func(ctx context.Context) error {
		if err := a.checkTokenAsLeader(ctx, c); err != nil {
			return err
		}
		switch err := change(ctx); {
		case err == nil:
			return a.status(c)
		case errors.As(err, new(*api.Problem)):
			return err
		case errors.Is(err, cluster.ErrNotAppended):
			return leader.ErrNotDone
		default:
			return leader.ErrUnknown
		}
	}})
}
