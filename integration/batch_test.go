package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func TestABatchTakesEffectOnceThoughItsLeaderIsKilled(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.declare("h1")
	leader, followers := c.leader()
	began := must(c.api.Hosts(c.ctx))(t).Revision

	// A placement request with no name would make a second workload if it were done again. The data spreads the
	// batch over many entries.
	requests := make([]api.BatchRequest, 1000)
	for i := range requests {
		requests[i] = api.BatchRequest{Method: http.MethodPost, Path: "/v1/placements", Body: fmt.Appendf(nil, `{"data": %q}`, strings.Repeat("x", 10_000))}
	}
	follower := must(client.New(client.Config{Servers: []string{followers[0].Address}, Timeout: time.Minute}))(t)
	defer follower.Close()
	var result *api.BatchResult
	sent := make(chan error, 1)
	go func() {
		var err error
		result, err = follower.Batch(c.ctx, requests)
		sent <- err
	}()
	for _, err := range follower.Watch(c.ctx, client.After(began)) {
		check(t, err)
		break
	}
	leader.Kill()
	if len(sent) > 0 {
		t.Fatal("the batch ended before its leader was killed")
	}

	check(t, <-sent)
	for i, response := range result.Responses {
		var placed api.PlaceResult
		if err := json.Unmarshal(response.Body, &placed); err != nil || response.Status != http.StatusCreated || placed.Revision != began+uint64(i)+1 {
			t.Fatalf("request %d, after revision %d, got %d %.200s", i, began, response.Status, response.Body)
		}
	}
	if answered, placed := len(result.Responses), len(c.placements()); answered != len(requests) || placed != len(requests) {
		t.Errorf("%d requests got %d answers, and made %d placements", len(requests), answered, placed)
	}
}
