package client

import (
	"context"
	"net/http"

	"github.com/berth/berth/api"
)

// Apply declares many hosts, workloads and teams as one revision: all of them or none.
func (c *Client) Apply(ctx context.Context, apply api.Apply, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, "/v1/apply", apply, options)
}

// Status returns the leader and peers as the first server to answer sees them. It needs no quorum.
func (c *Client) Status(ctx context.Context, options ...Option) (*api.Status, error) {
	return read[api.Status](ctx, c, "/v1/status", options)
}

// Audit has the first server to answer check every hard rule on its own state.
func (c *Client) Audit(ctx context.Context, options ...Option) (*api.Audit, error) {
	return read[api.Audit](ctx, c, "/v1/audit", options)
}

// RaiseFormat raises the cluster to the newest format that its leader reads. That cannot be undone: servers of
// an older release can no longer join the cluster or open its data. It takes [DryRun].
//
// The error has the code "old-servers" if a member is not known to read that format, and is api.CodeNotFound
// from a release that has no formats.
func (c *Client) RaiseFormat(ctx context.Context, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, "/v1/format/raise", nil, options)
}
