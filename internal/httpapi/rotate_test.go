package httpapi_test

import (
	"errors"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
)

func TestARotatedTokenKeepsItsKeysAndEndsItsOldStreams(t *testing.T) {
	t.Parallel()
	security := must(localcluster.NewSecurity(t.TempDir()))
	r := start(t, security)
	old := r.caller(security.TLS, r.token("ci", api.TokenOrchestrator, ""))
	old.want(201, "PUT /v1/workloads/w", "{}", "Idempotency-Key", "k")
	rotated := r.caller(security.TLS, must(r.admin.RotateToken(t.Context(), "ci", api.TokenRotation{})).Secret)
	rotated.want(201, "PUT /v1/workloads/w", "{}", "Idempotency-Key", "k")
	rotated.want(403, "GET /v1/tokens", "")

	config := security.Config(r.address)
	config.Token = old.token
	watcher := must(client.New(config))
	defer watcher.Close()
	var ended error
	var last *api.TokenResult
	for revision, err := range watcher.Watch(t.Context()) {
		if ended = err; err != nil {
			break
		}
		if last == nil {
			last = must(r.admin.RotateToken(t.Context(), "ci", api.TokenRotation{Overlap: "0s"}, client.Force()))
		} else if revision.Revision >= last.Revision {
			t.Fatalf("the old secret was sent revision %d", revision.Revision)
		}
	}
	if last == nil || !errors.Is(ended, api.CodeUnauthorized) {
		t.Fatalf("the stream ended with %v", ended)
	}
	rotated.want(401, "GET /v1/hosts", "")
	r.caller(security.TLS, last.Secret).want(200, "GET /v1/hosts", "")
}
