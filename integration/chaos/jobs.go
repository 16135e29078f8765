package main

import (
	"errors"
	"fmt"

	"github.com/berth/berth/api"
)

var errRanAgain = errors.New("a job's replica was placed after it had finished")

// checkJobs wants a replica that is done, or has used its retries, never to be placed again while its job exists.
func checkJobs(r *record) error {
	type outcome struct {
		failures int
		finished bool
	}
	outcomes := map[string]map[int]outcome{}
	return r.replay(func(s step) error {
		for _, e := range s.Events {
			switch p := e.Placement; {
			case e.Type == api.EventWorkloadDeleted:
				delete(outcomes, e.Workload.Name)
			case e.Type == api.EventRemoved && e.Reason == api.CauseReleased: // its number is free for a new replica
				delete(outcomes[p.Workload], p.Replica)
			case e.Type == api.EventRunEnded:
				if outcomes[p.Workload] == nil {
					outcomes[p.Workload] = map[int]outcome{}
				}
				failures := outcomes[p.Workload][p.Replica].failures + count(e.Reason == api.CauseFailed)
				outcomes[p.Workload][p.Replica] = outcome{failures, e.Reason == api.CauseDone || failures > s.before.workloads[p.Workload].Job.Retries}
			}
		}
		for _, p := range s.after.residents {
			if outcomes[p.Workload][p.Replica].finished {
				return fmt.Errorf("%w: %s/%d, as placement %d", errRanAgain, p.Workload, p.Replica, p.ID)
			}
		}
		return nil
	})
}
