package client

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/berth/berth/api"
)

const (
	snapshotPath = "/v1/snapshot"
	// backupStallLimit is how long a backup may stand still before its server is taken to be frozen.
	backupStallLimit = time.Minute
)

// SaveSnapshot streams a backup, for as long as that takes. After an error, discard what was written.
func (c *Client) SaveSnapshot(ctx context.Context, to io.Writer, options ...Option) error {
	r := newRequest(http.MethodGet, snapshotPath, options)
	r.stallLimit = backupStallLimit
	var broken error
	err := c.exchange(ctx, r, func(body io.Reader) error {
		_, broken = io.Copy(to, body)
		return nil // a retry would append to what is already written
	})
	if broken != nil {
		return fmt.Errorf("the backup broke off: %w", broken)
	}
	return err
}

// RestoreSnapshot replaces the cluster's whole state with a backup of size bytes, for as long as that
// takes. Tokens in use stay. A backup that is damaged or cut short is refused, and changes nothing.
func (c *Client) RestoreSnapshot(ctx context.Context, backup io.ReaderAt, size int64, options ...Option) (*api.Restored, error) {
	r := newRequest(http.MethodPut, snapshotPath, append([]Option{Key(rand.Text())}, options...))
	r.upload = io.NewSectionReader(backup, 0, size)
	r.stallLimit = answerStallLimit
	return send[api.Restored](ctx, c, r)
}
