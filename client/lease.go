package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

const (
	renewalsPerTTL = 3
	renewRetry     = 100 * time.Millisecond
)

// Renew starts a workload's ttl afresh. It makes no revision.
func (c *Client) Renew(ctx context.Context, name string, options ...Option) (*api.Result, error) {
	return call[api.Result](ctx, c, http.MethodPost, workloadPath(name)+"/renew", nil, options)
}

// KeepAlive renews a workload three times in each ttl, through any outage, until ctx ends or a renewal
// is refused. It never returns nil. After api.CodeNotFound the workload has run out, or was deleted.
func (c *Client) KeepAlive(ctx context.Context, name string, options ...Option) error {
	for {
		sent, pause := time.Now(), renewRetry
		switch result, err := c.Renew(ctx, name, options...); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			ttl, err := time.ParseDuration(result.Workload.TTL)
			if err != nil {
				return fmt.Errorf("read the ttl of %s: %w", name, err)
			}
			pause = ttl/renewalsPerTTL - time.Since(sent)
		case !isOutage(err):
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func isOutage(err error) bool {
	return errors.Is(err, api.CodeUnreachable) || errors.Is(err, api.CodeNoQuorum) || errors.Is(err, api.CodeUnknown) || errors.Is(err, api.CodeBusy)
}
