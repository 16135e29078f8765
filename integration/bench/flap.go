package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// flap has 10,000 replicas change their health every second: first as their hosts would report it, and then as one
// orchestrator would.
func (b *bench) flap(ctx context.Context) error {
	w := serviceAt(1, serviceReplicas, rolloutParallel, api.OrderStopFirst)
	for range b.runs {
		byHosts := b.withAnsweringFleet(ctx, func(ctx context.Context, c *cluster, hosts *answeringHosts) error {
			if _, _, err := c.release(ctx, w, isComplete); err != nil {
				return err
			}
			return b.whileFlapping(ctx, c, "from 1,000 hosts", func(until time.Time) (int, error) {
				before := hosts.reports.Load()
				err := hosts.flap(ctx, until)
				return int(hosts.reports.Load() - before), err
			})
		})
		if byHosts != nil {
			return byHosts
		}
		if err := b.withSmallFleet(ctx, func(c *cluster) error {
			if _, err := c.api.PutWorkload(ctx, w); err != nil {
				return err
			}
			return b.whileFlapping(ctx, c, "in one request", func(until time.Time) (int, error) { return c.flapTogether(ctx, until) })
		}); err != nil {
			return err
		}
	}
	return nil
}

// flapTogether reports on all the replicas in one request, once each flapEvery. It returns the number of reports.
func (c *cluster) flapTogether(ctx context.Context, until time.Time) (sent int, err error) {
	list, err := c.api.Placements(ctx, client.OfWorkload(service))
	if err != nil {
		return 0, err
	}
	reports := make([]api.HealthReport, len(list.Items))
	for unready, due := false, time.Now(); due.Before(until); unready, due = !unready, due.Add(flapEvery) {
		time.Sleep(time.Until(due))
		for i, p := range list.Items {
			reports[i] = api.HealthReport{ID: p.ID, SpecRevision: p.SpecRevision, Health: healthOf(unready)}
		}
		if _, err := c.api.Report(ctx, reports); err != nil {
			return sent, err
		}
		sent += len(reports)
	}
	return sent, nil
}

// whileFlapping records the longest wait of a caller that makes a small write every 10 ms, and what the flapping wrote.
func (b *bench) whileFlapping(ctx context.Context, c *cluster, how string, flap func(until time.Time) (reports int, err error)) error {
	if err := c.awaitQuiet(ctx); err != nil {
		return err
	}
	before, err := c.leader.Status(ctx)
	if err != nil {
		return err
	}
	written, err := c.countWritten(ctx, before.Revision)
	if err != nil {
		return err
	}
	other, writes := c.Client(), 0
	defer other.Close()
	caller := startProbe(func() error {
		writes++
		_, err := other.PutWorkload(ctx, api.Workload{Name: "small", Replicas: new(0), Labels: map[string]string{"value": fmt.Sprint(writes)}})
		return err
	})
	reports, flapErr := flap(time.Now().Add(b.flapFor))
	caller.stop()
	revisions, events, countErr := written()
	after, err := c.api.Status(ctx)
	if err = errors.Join(flapErr, countErr, err); err != nil {
		return err
	}
	note := func(name, unit string, value float64) {
		b.results.add(berth, measure{fmt.Sprintf("Flapping for %s, %s: %s", b.flapFor, how, name), unit}, value)
	}
	note("longest wait of another caller", "ms", milliseconds(caller.longest))
	note("failed requests of another caller", "", float64(caller.failures))
	note("reports sent", "", float64(reports))
	note("revisions written", "", float64(revisions))
	note("events written", "", float64(events))
	note("elections", "", float64(after.Term-before.Term))
	return nil
}

// countWritten counts the service's revisions and events after a revision, without decoding them. stop deletes the
// service, which marks the end of the count.
func (c *cluster) countWritten(ctx context.Context, after uint64) (stop func() (revisions, events int, err error), err error) {
	streaming, cancel := context.WithCancel(ctx)
	lines, err := openStream(streaming, c.followers[0].Address, fmt.Sprintf("workload=%s&after=%d", service, after))
	if err != nil {
		cancel()
		return nil, err
	}
	var (
		reading           sync.WaitGroup
		revisions, events int
		readErr           error
	)
	reading.Go(func() {
		for {
			var line []byte
			if line, readErr = lines.ReadBytes('\n'); readErr != nil || bytes.Contains(line, []byte(`"`+api.EventWorkloadDeleted+`"`)) {
				return
			}
			n := bytes.Count(line, []byte(`"type":`))
			revisions, events = revisions+min(n, 1), events+n
		}
	})
	return func() (int, int, error) {
		defer cancel()
		_, err := c.api.DeleteWorkload(ctx, service)
		if err != nil {
			cancel()
		}
		reading.Wait()
		return revisions, events, errors.Join(err, readErr)
	}, nil
}
