package main

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"runtime/debug"
	"time"

	"github.com/berth/berth/internal/audit"
)

var growthFilter = flag.String("cases", "", "a regular expression that picks the growth suite's cases")

const (
	// mostGrowth is how many times as much CPU a case may take at ten times its size, before it is flagged.
	mostGrowth = 15
	// A case that takes longer than longCase is run once.
	longCase = 2 * time.Second
	// mostAudited bounds the placements that are audited after a case, since the audit is naive.
	mostAudited = 4000
)

// growthCase is a request at some size.
type growthCase struct {
	name string
	n    int
	// prepare builds a fleet for a size, and returns the work to measure on it.
	prepare func(d *decider, n int) (work func())
}

// growth measures deciding alone, in an engine with no log: each kind of rule and request at N and 10 N, and then
// some large requests at a stated size.
func (b *bench) growth(ctx context.Context) error {
	defer debug.SetGCPercent(debug.SetGCPercent(100)) // about as a server has it
	picked, err := regexp.Compile(*growthFilter)
	if err != nil {
		return fmt.Errorf("-cases: %w", err)
	}
	for _, list := range []struct {
		cases  []growthCase
		report func(context.Context, growthCase) error
	}{{ruleCases(), b.reportGrowth}, {requestCases(), b.reportGrowth}, {statedCases(), b.reportCost}} {
		for _, c := range list.cases {
			if !picked.MatchString(c.name) {
				continue
			}
			if err := list.report(ctx, c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

func (b *bench) reportGrowth(ctx context.Context, c growthCase) error {
	small, err := b.leastCost(ctx, c, c.n)
	if err != nil {
		return err
	}
	tenfold, err := b.leastCost(ctx, c, 10*c.n)
	if err != nil {
		return err
	}
	name, times := fmt.Sprintf("Growth: %s, N = %d", c.name, c.n), float64(tenfold.cpu)/float64(small.cpu)
	ratio := measure{name + ", from N to 10 N", "×"}
	if times > mostGrowth {
		ratio.name += fmt.Sprintf(" (ABOVE %d)", mostGrowth)
	}
	b.results.add(berth, measure{name + ", CPU at 10 N", "ms"}, milliseconds(tenfold.cpu))
	b.results.add(berth, ratio, times)
	return nil
}

func (b *bench) reportCost(ctx context.Context, c growthCase) error {
	least, err := b.leastCost(ctx, c, c.n)
	if err != nil {
		return err
	}
	b.results.add(berth, measure{"Cost: " + c.name + ", CPU", "ms"}, milliseconds(least.cpu))
	b.results.add(berth, measure{"Cost: " + c.name + ", longest revision", "ms"}, milliseconds(least.longest))
	b.results.add(berth, measure{"Cost: " + c.name + ", peak memory", "MiB"}, float64(least.peakBytes)/(1<<20))
	return nil
}

// leastCost returns the cost of the quickest run, since noise only ever adds to it.
func (b *bench) leastCost(ctx context.Context, c growthCase, n int) (least cost, err error) {
	for run := 0; run < b.runs && least.cpu < longCase; run++ {
		d := newDecider(ctx)
		next := d.measure(c.prepare(d, n))
		if d.err != nil {
			return cost{}, d.err
		}
		if run == 0 && d.state().PlacementCount() <= mostAudited {
			if violations := audit.Check(d.state()); len(violations) > 0 {
				return cost{}, fmt.Errorf("the audit finds %d violations, such as %+v", len(violations), violations[0])
			}
		}
		if run == 0 || next.cpu < least.cpu {
			least = next
		}
	}
	return least, nil
}
