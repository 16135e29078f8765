package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/berth/berth/api"
)

// AddPeer adds a running server that has an empty data directory, or records a member's new
// address. A newcomer gets its vote later, once it has caught up.
func (c *Client) AddPeer(ctx context.Context, name, address string) (*api.Status, error) {
	return write[api.Status](ctx, c, http.MethodPost, "/v1/peers", api.NewPeer{Name: name, Address: address}, nil)
}

// RemovePeer takes a server out of the cluster, unless the healthy voters left would be no majority.
func (c *Client) RemovePeer(ctx context.Context, name string) (*api.Status, error) {
	return write[api.Status](ctx, c, http.MethodDelete, "/v1/peers/"+url.PathEscape(name), nil, nil)
}

// TransferLeadership has the leader hand over to a server, or with no name, to the best placed.
func (c *Client) TransferLeadership(ctx context.Context, to string) (*api.Status, error) {
	transfer := api.Transfer{To: to}
	if to == "" {
		status, err := c.Status(ctx)
		if err != nil {
			return nil, err
		}
		transfer.From = status.Leader
	}
	return write[api.Status](ctx, c, http.MethodPost, "/v1/leader/transfer", transfer, nil)
}
