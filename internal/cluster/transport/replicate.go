package transport

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/cluster/node"
	"github.com/berth/berth/internal/cluster/peer"
)

const (
	retryPause = 50 * time.Millisecond
	// maxAppendBytes bounds the entries in one call. An entry that is larger goes alone.
	maxAppendBytes = 1 << 20
	// maxStall is how long a leader's disk may hold up every write. The leader then falls silent, and is replaced.
	maxStall = 5 * time.Second
)

var errStalled = errors.New("this server's disk has stalled, so it leaves the lead to another")

var errNotReplicating = errors.New("this server no longer replicates to that one")

// position is the last entry that a follower has, or will have once the snapshot in flight arrives.
type position struct{ term, index uint64 }

func isHeartbeat(request *raft.AppendEntriesRequest) bool {
	return request.PrevLogEntry == 0 && len(request.Entries) == 0 && request.LeaderCommitIndex == 0
}

func lastIndexOf(request *raft.AppendEntriesRequest) uint64 {
	return request.PrevLogEntry + uint64(len(request.Entries))
}

func sizeOf(entries []*raft.Log) (bytes int64) {
	for _, entry := range entries {
		bytes += int64(len(entry.Data))
	}
	return bytes
}

// split divides an append into consecutive ones of at most maxAppendBytes. Raft counts only entries.
func split(request raft.AppendEntriesRequest) (parts []raft.AppendEntriesRequest) {
	for len(request.Entries) > 1 && sizeOf(request.Entries) > maxAppendBytes {
		count := 1
		for sizeOf(request.Entries[:count+1]) <= maxAppendBytes {
			count++
		}
		part, last := request, request.Entries[count-1]
		// Past this part the follower may hold entries that the next replaces. It must not commit those.
		part.Entries, part.LeaderCommitIndex = request.Entries[:count], min(request.LeaderCommitIndex, last.Index)
		parts = append(parts, part)
		request.Entries, request.PrevLogEntry, request.PrevLogTerm = request.Entries[count:], last.Index, last.Term
	}
	return append(parts, request)
}

// AppendEntries sends entries in calls of bounded size, and stops at the first that the follower refuses.
func (t *Transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, args *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if t.store.StalledFor() > maxStall {
		return errStalled
	}
	if isHeartbeat(args) {
		return t.NetworkTransport.AppendEntries(id, target, args, resp)
	}
	defer t.calls.enter(id)()
	for i, part := range split(*args) {
		if i > 0 && !t.stillReplicating(id, args.Term) {
			return errNotReplicating
		}
		if err := t.appendUntilAnswered(id, target, &part, resp); err != nil || !resp.Success {
			return err
		}
		t.followers.Store(id, position{args.Term, lastIndexOf(&part)})
	}
	if len(args.Entries) == 0 {
		return nil
	}
	defer t.noteProgress()
	return t.store.AwaitSynced(lastIndexOf(args)) // Raft has counted this server already, and would commit on this answer
}

// appendUntilAnswered keeps trying a peer that is down. Raft's own back-off grows to ten seconds, and
// would stall writes for that long if the peer returned just as another failed.
func (t *Transport) appendUntilAnswered(id raft.ServerID, target raft.ServerAddress, args *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	for {
		err := t.NetworkTransport.AppendEntries(id, target, args, resp)
		if err == nil {
			return nil
		}
		t.followers.Delete(id)
		if !t.stillReplicating(id, args.Term) || !node.Pause(t.stream.closed, retryPause) {
			return err
		}
	}
}

// InstallSnapshot cannot send its data twice, so it keeps the back-off short another way: it reports
// a failure only once the peer answers again.
func (t *Transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, args *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	defer t.calls.enter(id)()
	t.followers.Store(id, position{args.Term, args.LastLogIndex})
	err := t.NetworkTransport.InstallSnapshot(id, target, args, resp, data)
	if err != nil {
		t.followers.Delete(id)
	}
	for open := t.stream.closed; err != nil && t.stillReplicating(id, args.Term); {
		if m, _ := t.node.Members().Get(id); t.node.Probe(open, m, peer.ProbeTimeout).Err == nil || !node.Pause(open, retryPause) {
			break
		}
	}
	return err
}

func (t *Transport) stillReplicating(to raft.ServerID, term uint64) bool {
	r := t.node.Raft()
	_, isMember := t.node.Members().Get(to)
	return isMember && r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

// FollowerPositions returns, for each follower whose last call did not fail, the entry that it goes on from.
func (t *Transport) FollowerPositions() (indexes []uint64) {
	for id, stored := range t.followers.Range {
		if at := stored.(position); t.stillReplicating(id.(raft.ServerID), at.term) {
			indexes = append(indexes, at.index)
		} else {
			t.followers.CompareAndDelete(id, at)
		}
	}
	return indexes
}
