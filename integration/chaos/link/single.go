package link

import (
	"context"

	"github.com/berth/berth/internal/localcluster"
)

// Open returns a link to one server that listens, and its address, for a client or an agent to dial.
func Open(ctx context.Context, server *localcluster.Process) (l *Link, address string, err error) {
	if address, err = localcluster.FreeAddress(); err != nil {
		return nil, "", err
	}
	l = newLink(address, server.Address)
	return l, address, l.Listen(ctx)
}
