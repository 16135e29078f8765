package httpapi_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/berth/berth/api"
)

func TestAFollowerAnswersAHeartbeatAsTheLeaderDoes(t *testing.T) {
	t.Parallel()
	leader := startFounder(newReferee(t), time.Hour)
	follower := leader.startNewcomer("s2")
	leader.gets(http.StatusOK, "POST /v1/peers", follower.asNewPeer())
	leader.awaitVote("s2")
	token := decoded[api.TokenResult](leader.gets(http.StatusCreated, "POST /v1/tokens", `{"name": "h1", "role": "agent", "host": "h1"}`)).Secret
	agent := follower.as(token)

	const beat = "POST /v1/hosts/h1/heartbeat"
	agent.gets(api.CodeNotFound, beat, `{"instance": "a"}`)
	agent.gets(http.StatusOK, "POST /v1/hosts/h1/register", `{"instance": "a", "labels": {"zone": "a"}}`)
	leader.gets(http.StatusOK, "PUT /v1/hosts/h1", `{"labels": {"zone": "b"}}`)
	got := decoded[api.HeartbeatResult](agent.gets(http.StatusOK, beat, `{"instance": "a"}`))
	if got.Interval != "15m0s" || got.Format != 2 || len(got.Overridden) != 1 {
		t.Errorf("got %+v", got)
	}
	agent.gets(api.CodeNameTaken, beat, `{"instance": "b"}`)
	agent.gets(api.CodeForbidden, "POST /v1/hosts/h2/heartbeat", "")
	leader.gets(http.StatusOK, "DELETE /v1/tokens/h1", "")
	agent.gets(api.CodeUnauthorized, beat, `{"instance": "a"}`) // which the follower has hardly heard of yet
}
