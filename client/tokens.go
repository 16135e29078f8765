package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"

	"github.com/berth/berth/api"
)

// Tokens lists the tokens by name, without their secrets.
func (c *Client) Tokens(ctx context.Context, options ...Option) (*api.List[api.Token], error) {
	return read[api.List[api.Token]](ctx, c, "/v1/tokens", options)
}

// CreateToken returns a new token and its secret, which is not shown again. The secret is drawn
// here, so a retry after a lost answer still returns it.
func (c *Client) CreateToken(ctx context.Context, token api.NewToken, options ...Option) (*api.TokenResult, error) {
	if token.Secret == "" {
		token.Secret = api.SecretPrefix + (rand.Text() + rand.Text())[:api.SecretLength]
	}
	return write[api.TokenResult](ctx, c, http.MethodPost, "/v1/tokens", token, options)
}

// RevokeToken ends a token, and the event streams that were opened with it. Revoking the last admin
// token needs [Force].
func (c *Client) RevokeToken(ctx context.Context, name string, options ...Option) (*api.Result, error) {
	return write[api.Result](ctx, c, http.MethodDelete, "/v1/tokens/"+url.PathEscape(name), nil, options)
}
