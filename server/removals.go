package server

import (
	"context"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/state"
)

// removals keeps the cluster's record of removed servers in the replicated state.
type removals struct {
	server    *Server
	committed *state.Published
}

func (r removals) Read() (members, barred []string) {
	st, _ := r.committed.State()
	return st.Removals().Members, st.Removals().Barred
}

func (r removals) Record(ctx context.Context, members, barred []string) error {
	return r.write(ctx, engine.RecordRemoval{Members: members, Barred: barred})
}

func (r removals) Readmit(ctx context.Context, name string) error {
	return r.write(ctx, engine.Readmit{Name: name})
}

func (r removals) write(ctx context.Context, op engine.Op) error {
	out, err := r.server.leader.Write(ctx, &engine.Request{Op: op, Actor: "scheduler", Target: "a change of membership", Route: "a change of membership"})
	if err == nil && out.Refusal != nil {
		return out.Refusal
	}
	return err
}
