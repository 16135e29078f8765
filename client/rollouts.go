package client

import (
	"context"
	"net/http"

	"github.com/berth/berth/api"
)

// PauseRollout has a workload's rollout replace no more replicas until it is resumed.
func (c *Client) PauseRollout(ctx context.Context, name string, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, workloadPath(name)+"/rollout/pause", nil, options)
}

// ResumeRollout goes on with a rollout that is paused, or tries again one that failed.
func (c *Client) ResumeRollout(ctx context.Context, name string, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, workloadPath(name)+"/rollout/resume", nil, options)
}

// RestartRollout rolls out a new version of a workload's declared spec.
func (c *Client) RestartRollout(ctx context.Context, name string, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, workloadPath(name)+"/rollout/restart", nil, options)
}

// UndoRollout declares what an earlier version ran, as a new version.
func (c *Client) UndoRollout(ctx context.Context, name string, undo api.Undo, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, workloadPath(name)+"/rollout/undo", undo, options)
}

// Versions returns a workload's last ten versions, oldest first.
func (c *Client) Versions(ctx context.Context, name string, options ...Option) (*api.List[api.Version], error) {
	return read[api.List[api.Version]](ctx, c, workloadPath(name)+"/versions", options)
}
