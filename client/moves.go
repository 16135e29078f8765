package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/berth/berth/api"
)

func placementPath(id uint64) string { return "/v1/placements/" + strconv.FormatUint(id, 10) }

// Release removes one replica: its workload shrinks by one, and goes with its last. If the replica has
// moved, the error is api.CodeMoved, with its successor.
func (c *Client) Release(ctx context.Context, id uint64, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodDelete, placementPath(id), nil, options)
}

// Move shifts one replica to a host, or if to is empty, to the best other. If it cannot go, the error is
// api.CodeNoFit or api.CodeBlocked, and it stays.
func (c *Client) Move(ctx context.Context, id uint64, to string, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, placementPath(id)+"/move", api.Destination{To: to}, options)
}

// Report says how placements fare, as one revision. A report for a placement that has gone, or has another
// SpecRevision by now, is skipped. It needs no key, and is safe to repeat.
func (c *Client) Report(ctx context.Context, reports []api.HealthReport, options ...Option) (*api.Result, error) {
	return call[api.Result](ctx, c, http.MethodPost, "/v1/reports", api.HealthReports{Reports: reports}, options)
}

// Ready reports that a starting placement serves, which ends its handover if it is in one. For any other
// placement it changes nothing.
func (c *Client) Ready(ctx context.Context, id uint64, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, placementPath(id)+"/ready", nil, options)
}

// Fail reports that a placement cannot run on its host. Its replica is tried elsewhere, and its workload
// is kept off that host for a time.
func (c *Client) Fail(ctx context.Context, id uint64, message string, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, placementPath(id)+"/fail", api.FailureReport{Message: message}, options)
}

// Rebalance moves replicas to where they meet more soft rules, or spread more evenly.
func (c *Client) Rebalance(ctx context.Context, request api.Rebalance, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodPost, "/v1/rebalance", request, options)
}
