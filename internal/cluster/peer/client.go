// Package peer is how servers call each other over HTTP: the routes, their messages, and the client.
// The messages are also read and written by earlier releases, so a field may be added but never changed.
package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/berth/berth/internal/pki"
)

// The routes that servers use among themselves. They are no part of the API.
const (
	ProbePath   = "/internal/probe"
	SuspectPath = "/internal/suspect"
	JoinPath    = "/internal/join"
	RaftPath    = "/internal/raft"
)

const (
	// CallTimeout bounds a call to another server that carries little data.
	CallTimeout = 5 * time.Second
	// MaxMessageBytes bounds a request or an answer on these routes, Raft's aside.
	MaxMessageBytes = 64 << 10
)

// Client calls the other servers.
type Client struct {
	// HTTP dials through Dial.
	HTTP        *http.Client
	certificate *pki.Identity
}

// NewClient returns a client that presents a certificate or, if that is nil, uses no TLS.
func NewClient(certificate *pki.Identity) *Client {
	c := &Client{certificate: certificate}
	c.HTTP = &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.Dial(ctx, address, CallTimeout)
		},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
	return c
}

// Answer sends a handler's answer to a peer.
func Answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // a peer that has gone needs no answer
}

func (c *Client) exchange(ctx context.Context, method, address, target string, timeout time.Duration, question, into any) error {
	var sent bytes.Buffer
	if question != nil {
		if err := json.NewEncoder(&sent).Encode(question); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+target, &sent)
	if err != nil {
		return err
	}
	response, err := c.HTTP.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxMessageBytes))
	if response.StatusCode == http.StatusBadRequest && response.ProtoMinor == 0 {
		return errSpeaksTLS // this is how net/http answers plain text on a TLS port
	}
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, into) != nil {
		return fmt.Errorf("%s answered %s, and is not a Berth server", address, response.Status)
	}
	return nil
}
