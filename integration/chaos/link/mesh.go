package link

import (
	"context"
	"strings"

	"github.com/berth/berth/internal/localcluster"
)

// Pair names the server that dials through a link, and the one that it reaches.
type Pair struct{ From, To string }

// Mesh has a link from each server to each other.
type Mesh map[Pair]*Link

// Connect gives each server a --peers that reaches the others through links. None listens yet.
func Connect(servers []*localcluster.Process) (Mesh, error) {
	mesh := Mesh{}
	for _, from := range servers {
		peers := []string{from.Name + "=" + from.Address}
		for _, to := range servers {
			if to == from {
				continue
			}
			address, err := localcluster.FreeAddress()
			if err != nil {
				return nil, err
			}
			mesh[Pair{from.Name, to.Name}] = newLink(address, to.Address)
			peers = append(peers, to.Name+"="+address)
		}
		from.Args = append(from.Args, "--peers", strings.Join(peers, ","))
	}
	return mesh, nil
}

// LayOut adds three servers to an empty cluster, and connects them through links that listen.
func LayOut(ctx context.Context, c *localcluster.Cluster, flags ...string) (Mesh, error) {
	for _, name := range []string{"s1", "s2", "s3"} {
		address, err := localcluster.FreeAddress()
		if err != nil {
			return nil, err
		}
		c.AddServer(name, address, flags...)
	}
	mesh, err := Connect(c.Servers)
	if err != nil {
		return nil, err
	}
	for _, l := range mesh {
		if err := l.Listen(ctx); err != nil {
			mesh.Close()
			return nil, err
		}
	}
	return mesh, nil
}

// Impair sets what happens to all that a server receives from the others, and to all that it sends them.
func (m Mesh) Impair(name string, in, out Impairment) {
	for pair, l := range m {
		switch name {
		case pair.To:
			l.Impair(Requests, in)
			l.Impair(Replies, out)
		case pair.From:
			l.Impair(Requests, out)
			l.Impair(Replies, in)
		}
	}
}

// Throttle puts a server behind one wire each way, which Raft, probes and forwarded requests all share.
func (m Mesh) Throttle(name string, bitsPerSecond int) {
	m.Impair(name, Impairment{Wire: &Wire{bitsPerSecond: bitsPerSecond}}, Impairment{Wire: &Wire{bitsPerSecond: bitsPerSecond}})
}

// Close closes every link.
func (m Mesh) Close() {
	for _, l := range m {
		l.Close()
	}
}
