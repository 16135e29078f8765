package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/backup"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/httpapi/forward"
	"github.com/berth/berth/internal/leader"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/version"
)

const (
	snapshotPath = "/v1/snapshot"
	backupType   = "application/octet-stream"
	// readTimeout drops a caller that has stopped sending a backup.
	readTimeout = 30 * time.Second
)

func (a *API) saveSnapshot(c *call) error {
	st, err := a.read(c)
	if err != nil {
		return err
	}
	if a.cluster.ID() == "" {
		return forward.NoQuorum()
	}
	if c.stale && !a.cluster.KnowsWhatIsCommitted() {
		return problem.New(api.CodeNoQuorum, "this server has seen no leader since it started, so it has not applied its log and its backup would lack recent writes; bring a majority back, or run 'berth recover'")
	}
	b := backup.Backup{State: st, Header: backup.Header{
		Cluster: st.ClusterOr(a.cluster.ID()), Taken: time.Now().UTC().Truncate(time.Millisecond), Version: version.String(),
	}}
	c.begin(http.StatusOK, backupType)
	if !c.headOnly && b.Write(c) != nil {
		panic(http.ErrAbortHandler) // the caller must not take part of a backup for all of it
	}
	return nil
}

// restoreSnapshot reads the whole backup before it involves the leader. A follower then writes it
// out afresh for each attempt, so it needs no copy on disk to ride out an election.
func (a *API) restoreSnapshot(c *call) error {
	c.ensureKey()
	request, err := c.request(nil, anonymous)
	if err != nil {
		return err
	}
	b, err := backup.Read(upload{c})
	if err != nil {
		return spec.Invalid("body", "the backup was refused, and nothing changed: %v", err)
	}
	c.bodyEnded = true
	// The server goes on reading to see whether the caller hangs up, and a timeout would count as that.
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{})
	restore := &leader.Restore{
		State: b.State, Cluster: b.Cluster, Actor: request.Actor, Key: request.Key, DryRun: c.dryRun,
		Fingerprint: hash(fmt.Sprintln(snapshotPath, b.Cluster, b.State.Revision, b.Taken.UnixMilli()), nil),
	}
	return a.reachLeader(c, forward.Request{
		NoTimeout: true,
		Local: func(ctx context.Context) error {
			if err := a.recheckAsLeader(ctx, c); err != nil {
				return err
			}
			restore.FormedAs = a.cluster.FormedAs()
			revision, err := a.leader.Restore(ctx, restore)
			if err != nil {
				return err
			}
			return c.respond(http.StatusOK, api.Restored{Cluster: b.Cluster, BackupRevision: b.State.Revision, Revision: revision})
		},
		Remote: func(ctx context.Context, to cluster.Member) error {
			body, pipe := io.Pipe()
			var writing sync.WaitGroup
			writing.Go(func() { pipe.CloseWithError(b.Write(pipe)) })
			defer writing.Wait()
			defer body.Close() // which ends the writing
			return a.relay(ctx, c, to, body)
		},
	})
}

// upload gives each piece of a body its own deadline, so a long one may take as long as it needs.
type upload struct{ *call }

func (u upload) Read(p []byte) (int, error) {
	_ = http.NewResponseController(u.w).SetReadDeadline(time.Now().Add(readTimeout)) // a dead connection fails the read
	return u.r.Body.Read(p)
}
