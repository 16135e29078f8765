package cluster

import (
	"context"
	"fmt"
)

// MembersBelowFormat returns the names of the members, voters or not, that are not known to read a
// format. It first asks them all, for at most half a second, so that a fresh downgrade is seen. One that
// does not answer counts with what it last reported.
func (c *Cluster) MembersBelowFormat(ctx context.Context, format int) []string {
	c.node.ProbeAll(ctx, c.node.Members())
	return c.formats.Below(format)
}

// RaiseFormat calls raise if every member is known to read a format, and otherwise returns the names of
// those that are not. No member is added from the check until raise returns, and one that is added later
// is checked against Config.Format.
//
// raise must return only once its entry is committed or the term has ended, so its context does not end
// with ctx. It may call Append. RaiseFormat returns the error of raise, or one that wraps ErrNotAppended
// if this server does not lead or ctx ends first.
func (c *Cluster) RaiseFormat(ctx context.Context, format int, raise func(context.Context) error) (below []string, err error) {
	err = c.membership.HoldMembers(ctx, func() error {
		names := c.MembersBelowFormat(ctx, format)
		if ctx.Err() != nil { // the probes were cut short, and may have missed a downgrade
			return fmt.Errorf("%w: %w", ErrNotAppended, ctx.Err())
		}
		if len(names) > 0 {
			below = names
			return nil
		}
		return raise(context.WithoutCancel(ctx))
	})
	return below, err
}

// FormedWithFormat reports whether the cluster was formed by servers that all read a format, and has had
// no other member since, nor one that reported less. It is false for a cluster that an earlier release
// formed or that was recovered, and on a server that joined later.
func (c *Cluster) FormedWithFormat(format int) bool { return c.formats.FormedWith(format) }
