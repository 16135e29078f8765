package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/problem"
)

// findPlacement reads an id, or looks up a replica such as web/0. Of two in a handover it takes the newer.
func (s *session) findPlacement(ctx context.Context, name string, options ...client.Option) (uint64, error) {
	workload, replica, isReplica := strings.Cut(name, "/")
	if !isReplica {
		return parsePlacementID(name)
	}
	list, err := s.client.Placements(ctx, append(options, client.OfWorkload(workload))...)
	if err != nil {
		return 0, err
	}
	for _, p := range slices.Backward(list.Items) {
		if strconv.Itoa(p.Replica) == replica {
			return p.ID, nil
		}
	}
	return 0, problem.NotFound("placement of", name)
}

func parsePlacementID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("a placement is named by its id, a number, not %q; for a workload's, use 'berth get placements --workload NAME'", text)
	}
	return id, nil
}

func (s *session) placement(ctx context.Context, name string, options ...client.Option) (*api.Placement, error) {
	id, err := s.findPlacement(ctx, name, options...)
	if err != nil {
		return nil, err
	}
	return s.client.Placement(ctx, id, options...)
}

// writePlacement makes a write by id, given a name, and prints what it changed.
func (s *session) writePlacement(name string, write func(context.Context, uint64, ...client.Option) (*api.Result, error)) error {
	id, err := s.findPlacement(s.cmd.Context(), name)
	if err != nil {
		return err
	}
	return s.showResult(write(s.cmd.Context(), id, s.options...))
}
