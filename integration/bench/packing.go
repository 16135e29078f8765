package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/audit"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/state"
)

// mostArrivals is how many in a hundred of the fleet's cards the tasks of a replay ask for.
const mostArrivals = 130

// allocation has, for each percentage of the cards that has been asked for, the percentage that is then allocated.
type allocation [mostArrivals + 1]float64

// packing replays the trace through the engine that a leader runs, with no log, since only its decisions count.
func (b *bench) packing(ctx context.Context) error {
	if b.trace == "" {
		fmt.Fprintln(os.Stderr, "skipping packing: give the trace's folder with -trace, or its parent in BERTH_TESTDATA")
		return nil
	}
	hosts, cards, err := readHosts(b.trace)
	if err != nil {
		return err
	}
	var curves []curve
	for _, list := range strings.Split(b.taskLists, ",") {
		tasks, err := readTasks(b.trace, list)
		if err != nil {
			return err
		}
		for _, strategy := range []api.Strategy{api.StrategyTight, api.StrategyPack} {
			mean, system := curve{list: list, strategy: strategy}, "Berth, "+string(strategy)
			for seed := range b.seeds {
				arrivals := arrivalsOf(tasks, cards, seed)
				allocated, took, err := replay(ctx, hosts, cards, arrivals, strategy)
				if err != nil {
					return err
				}
				for i := range allocated {
					mean.allocated[i] += allocated[i] / float64(b.seeds)
				}
				b.results.add(system, measure{"Packing " + list + ", cards allocated at 100% of arrivals", "%"}, allocated[100])
				b.results.add(system, measure{"Packing " + list + ", cards allocated at 130% of arrivals", "%"}, allocated[mostArrivals])
				b.results.add(system, measure{"Packing " + list + ", decisions", "/s"}, float64(len(arrivals))/took.Seconds())
			}
			b.results.add(system, measure{"Packing " + list + ", mean at 100% of arrivals", "%"}, mean.allocated[100])
			b.results.add(system, measure{"Packing " + list + ", mean at 130% of arrivals", "%"}, mean.allocated[mostArrivals])
			curves = append(curves, mean)
		}
	}
	if b.packingChart == "" {
		return nil
	}
	return os.WriteFile(b.packingChart, drawCurves(curves), 0o644)
}

// arrivalsOf adds random repeats to some tasks until they ask for mostArrivals of the cards, and shuffles them.
func arrivalsOf(tasks []task, cards, seed int) []task {
	random, arrivals, asked := rand.New(rand.NewPCG(uint64(seed), 0)), slices.Clone(tasks), 0
	for _, t := range tasks {
		asked += t.cards
	}
	for asked > 0 && 100*asked < mostArrivals*cards {
		repeat := tasks[random.IntN(len(tasks))]
		arrivals, asked = append(arrivals, repeat), asked+repeat.cards
	}
	random.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] })
	return arrivals
}

// replay requests tasks one at a time. One that does not fit is dropped.
func replay(ctx context.Context, hosts []api.Host, cards int, arrivals []task, strategy api.Strategy) (result allocation, took time.Duration, err error) {
	e := engine.New(state.New(), engine.Options{})
	e.StartAtFormat(state.MaxFormat)
	do := func(op engine.Op, err error) error {
		if err != nil {
			return err
		}
		defer e.TakeBatch()
		if refusal := e.Do(time.Now(), &engine.Request{Op: op}).Refusal; refusal != nil {
			return refusal
		}
		return ctx.Err()
	}
	if err := do(engine.ParseApply(&api.Apply{Hosts: hosts})); err != nil {
		return result, 0, err
	}
	start, asked, allocated, next := time.Now(), 0, 0, 1
	for _, t := range arrivals {
		t.workload.Strategy = strategy
		if err := do(engine.ParsePlace(&t.workload)); err == nil {
			allocated += t.cards
		} else if !errors.Is(err, api.CodeNoFit) {
			return result, 0, err
		}
		for asked += t.cards; next <= mostArrivals && 100*asked >= next*cards; next++ {
			result[next] = 100 * float64(allocated) / float64(cards)
		}
	}
	took = time.Since(start)
	if violations := audit.Check(e.Scheduler().State()); len(violations) > 0 {
		return result, 0, fmt.Errorf("the audit finds %d violations, such as %+v", len(violations), violations[0])
	}
	return result, took, nil
}
