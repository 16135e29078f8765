package peer

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cluster/member"
)

// ProbeTimeout is how long a server has to answer a probe before it counts as unreachable.
const ProbeTimeout = 500 * time.Millisecond

// Report is what a server says of itself when it is probed.
type Report struct {
	member.Identity
	// Listed has the names in its --peers, and Joining is true if it was given --join.
	Listed    string        `json:"listed"`
	Joining   bool          `json:"joining"`
	Address   string        `json:"address"`
	Members   member.List   `json:"members"`
	Leader    member.Member `json:"leader"`
	Role      api.PeerRole  `json:"role"`
	Term      uint64        `json:"term"`
	Revision  uint64        `json:"revision"`
	LastIndex uint64        `json:"lastIndex"`
	Version   string        `json:"version"`
	// Receiving is how many bytes have arrived of an append or a snapshot that it has not stored yet.
	Receiving int64 `json:"receiving,omitempty"`
	// MaxFormat is the highest format that it reads. The first release leaves it out, so use Reads.
	MaxFormat int `json:"maxFormat,omitempty"`
	// Certificate is the common name in its certificate.
	Certificate string `json:"certificate,omitempty"`
	// CertificateExpires is zero without TLS.
	CertificateExpires time.Time `json:"certificateExpires,omitzero"`
	// Writer is set by a leader whose writer has something wrong with it.
	Writer *api.Writer `json:"writer,omitempty"`
	// Formats is what it remembers of the other members' MaxFormat.
	Formats map[raft.ServerID]SeenFormat `json:"formats,omitempty"`
}

// Reads returns the highest format that the server reads.
func (r Report) Reads() int { return max(1, r.MaxFormat) }

// SeenFormat is what a member reported, and how long ago. An age needs no agreement between clocks.
type SeenFormat struct {
	MaxFormat int   `json:"maxFormat"`
	AgeMillis int64 `json:"ageMillis"`
}

// Probe is the outcome of asking for a Report.
type Probe struct {
	Report
	At   string // the address that was asked
	Sent time.Time
	Err  error
}

// Probe asks the server at an address for its Report.
func (c *Client) Probe(ctx context.Context, address string, timeout time.Duration) Probe {
	p := Probe{At: address, Sent: time.Now()}
	p.Err = c.exchange(ctx, http.MethodGet, address, ProbePath, timeout, nil, &p.Report)
	return p
}

// ProbeEach probes all the members at once, and returns the outcomes in their order.
func ProbeEach(members member.List, probe func(member.Member) Probe) []Probe {
	probes := make([]Probe, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { probes[i] = probe(m) })
	}
	asking.Wait()
	return probes
}

// Suspects asks a voter whether it too has lost contact with a leader. No answer counts as no.
func (c *Client) Suspects(ctx context.Context, voter member.Member, leader raft.ServerID, timeout time.Duration) (agrees bool) {
	target := SuspectPath + "?" + url.Values{"leader": {string(leader)}, "voter": {string(voter.ID)}}.Encode()
	err := c.exchange(ctx, http.MethodGet, voter.Address, target, timeout, nil, &agrees)
	return err == nil && agrees
}
