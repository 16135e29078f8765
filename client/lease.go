package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

const renewalsPerTTL = 3

// Renew starts a workload's ttl afresh. It makes no revision.
func (c *Client) Renew(ctx context.Context, name string, options ...Option) (*api.Result, error) {
	return call[api.Result](ctx, c, http.MethodPost, workloadPath(name)+"/renew", nil, options)
}

// KeepAlive renews a workload three times in each ttl, through any outage, until ctx ends or a renewal
// is refused. It never returns nil. After api.CodeNotFound the workload has run out, or was deleted.
func (c *Client) KeepAlive(ctx context.Context, name string, options ...Option) error {
	options = append([]Option{minimalAnswer}, options...)
	failures, retryLimit := 0, maxPause
	for ctx.Err() == nil {
		sent := time.Now()
		result, err := c.Renew(ctx, name, options...)
		switch {
		case ctx.Err() != nil:
		case isOutage(err):
			sleep(ctx, backoff(failures, retryLimit))
			failures++
		case err != nil:
			return err
		default:
			ttl, err := ttlOf(result)
			if err != nil {
				return fmt.Errorf("read the ttl of %s: %w", name, err)
			}
			// A new leader starts the lease afresh, so a retry must come well within one ttl.
			failures, retryLimit = 0, min(maxPause, ttl/renewalsPerTTL)
			sleep(ctx, ttl/renewalsPerTTL-time.Since(sent))
		}
	}
	return ctx.Err()
}

// minimalAnswer asks a server to leave out the workload's status, which grows with its replicas (RFC 7240).
// An older server ignores the header.
func minimalAnswer(r *request) { r.header.Set("Prefer", "return=minimal") }

func ttlOf(renewal *api.Result) (time.Duration, error) {
	if renewal.Workload == nil {
		return 0, errors.New("the answer has no workload")
	}
	ttl, err := time.ParseDuration(renewal.Workload.TTL)
	if err == nil && ttl <= 0 {
		err = fmt.Errorf("%s is not above zero", ttl)
	}
	return ttl, err
}

func isOutage(err error) bool {
	return errors.Is(err, api.CodeUnreachable) || errors.Is(err, api.CodeNoQuorum) || errors.Is(err, api.CodeUnknown) || errors.Is(err, api.CodeBusy)
}
