package peer

import (
	"context"
	"net/http"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/member"
)

// JoinRequest asks the leader whether a server is a member, and if not, to make it one.
type JoinRequest struct {
	Member  raft.ServerID `json:"member"`
	Address string        `json:"address"`
	// Admit is false when the server only wants to know.
	Admit bool `json:"admit"`
}

// JoinResponse is the leader's answer. Its members are committed, so a server may act on them for good.
type JoinResponse struct {
	Cluster    string      `json:"cluster"`
	Members    member.List `json:"members"`
	Supersedes []string    `json:"supersedes,omitempty"`
	Refusal    string      `json:"refusal,omitempty"`
	// Removed says that the server which asks was removed, and can never be a member under its id.
	Removed bool `json:"removed,omitempty"`
}

// Join sends a JoinRequest to the leader at an address.
func (c *Client) Join(ctx context.Context, address string, request JoinRequest) (response JoinResponse, err error) {
	err = c.exchange(ctx, http.MethodPost, address, JoinPath, CallTimeout, request, &response)
	return response, err
}
