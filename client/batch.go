package client

import (
	"context"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

const batchPath = "/v1/batch"

// hedgeAfterPerRequest allows for the time that the leader needs to decide a long batch.
const hedgeAfterPerRequest = time.Millisecond

// Batch sends up to 1,000 writes in one request, and returns their answers in the same order. Each is decided by itself,
// so look at each status: the body of one that is not 2xx is an [api.Problem]. It takes [DryRun] and [Key].
//
// An error is about the batch as a whole. After api.CodeUnknown, some first part of it may have taken effect; sending it
// again with the same Key finishes it, and repeats nothing.
func (c *Client) Batch(ctx context.Context, requests []api.BatchRequest, options ...Option) (*api.BatchResult, error) {
	patience := HedgeAfter(hedgeAfter + time.Duration(len(requests))*hedgeAfterPerRequest)
	return write[api.BatchResult](ctx, c, http.MethodPost, batchPath, api.Batch{Requests: requests}, append([]Option{patience}, options...))
}
