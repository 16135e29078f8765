package httpapi_test

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/berth/berth/api"
)

func (s *member) statusOf(workload string) *api.WorkloadStatus {
	return decoded[api.Workload](s.gets(200, "GET /v1/workloads/"+workload, "")).Status
}

// reportOn reports on a workload's first placement.
func (s *member) reportOn(workload string, health api.Health) {
	s.gets(200, "POST /v1/reports", fmt.Sprintf(`{"reports": [{"id": %d, "health": %q, "message": "by hand"}]}`, s.statusOf(workload).Placements[0].ID, health))
}

func (s *member) wantRollout(workload string, want api.RolloutState) *api.Rollout {
	s.t.Helper()
	got := s.statusOf(workload).Rollout
	if got.State != want {
		s.t.Errorf("the rollout should be %s: %+v", want, got)
	}
	return got
}

func tourRollouts(s *member) {
	const site = "/v1/workloads/site"
	s.gets(200, "PATCH /v1/hosts/h2", `{"address": "10.0.0.2", "reservedPorts": [22]}`)
	s.gets(201, "PUT "+site, `{"update": {"parallel": 2, "order": "stop-first", "timeout": "1h", "onFailure": "rollback"}, "maxUnavailable": 1,
		"autoPorts": ["http"], "ports": [81], "resources": {"cpu": "1m"}, "rules": [{"host": "zone=b"}], "tolerations": ["slow"], "data": 1}`)
	s.gets(api.CodeBlocked, "POST "+site+"/rollout/undo", "")
	s.reportOn("site", api.HealthReady)
	first := s.wantRollout("site", api.RolloutComplete).Target
	if serving := decoded[api.List[api.Placement]](s.gets(200, "GET /v1/placements?serving=true", "")).Items; len(serving) != 1 || serving[0].Address != "10.0.0.2" {
		s.t.Errorf("only site serves, at its host's address: %+v", serving)
	}
	s.gets(200, "PATCH "+site, `{"data": 2, "update": {"parallel": null, "settle": "0s"}}`)
	s.reportOn("site", api.HealthFailed)
	s.reportOn("site", api.HealthReady)
	s.wantRollout("site", api.RolloutRolledBack)

	for _, step := range []struct {
		verb, body string
		then       api.RolloutState
	}{{"resume", "", api.RolloutRolling}, {"pause", "", api.RolloutPaused}, {"restart", "", api.RolloutRolling}, {"undo", fmt.Sprintf(`{"to": %d}`, first), api.RolloutRolling}} {
		route, read := "POST "+site+"/rollout/"+step.verb, s.gets(200, "GET "+site, "")
		s.gets(api.CodeNotFound, "POST /v1/workloads/none/rollout/"+step.verb, "")
		s.gets(api.CodePreconditionFailed, route, step.body, "If-Match", `"999"`)
		tried := decoded[api.Result](s.gets(200, route+"?dryRun=true", step.body, keyHeader, step.verb))
		if len(tried.Events) == 0 || !bytes.Equal(read.body, s.gets(200, "GET "+site, "").body) {
			s.t.Errorf("a dry run of %s should show events and change nothing: %+v", step.verb, tried)
		}
		var revisions [2]uint64
		for i := range revisions {
			revisions[i] = decoded[api.Result](s.gets(200, route, step.body, "If-Match", read.Get("ETag"), keyHeader, step.verb)).Revision
		}
		if now := s.status().Revision; revisions != [2]uint64{tried.Revision + 1, now} || now != tried.Revision+1 {
			s.t.Errorf("%s and its repeat should make one revision after %d: %v, and now %d", step.verb, tried.Revision, revisions, now)
		}
		s.wantRollout("site", step.then)
	}
	s.gets(api.CodeKeyReused, "POST "+site+"/rollout/restart", "", keyHeader, "pause")
	s.gets(api.CodeNotFound, "POST "+site+"/rollout/undo", `{"to": 1}`)
	if versions := decoded[api.List[api.Version]](s.gets(200, "GET "+site+"/versions", "")).Items; len(versions) != 4 || string(versions[3].Data) != "1" {
		s.t.Errorf("the fourth version should have the data of the first: %+v", versions)
	}
	s.gets(api.CodeNotFound, "GET /v1/workloads/none/versions", "")
	s.gets(200, "PATCH "+site, `{"update": null}`)
	s.gets(api.CodeBlocked, "POST "+site+"/rollout/pause", "")
	s.gets(200, "DELETE "+site, "")
}

func tourStopping(s *member) {
	s.gets(200, "POST /v1/hosts/h1/register", `{"instance": "one", "address": "10.0.0.1", "reservedPorts": ["22"], "resources": {"cpu": 4}, "facts": {"self-stop": "true"}}`)
	const db = `{"stopTimeout": "1h", "stopIfCutOff": "1h"}`
	s.gets(201, "PUT /v1/workloads/db", db)
	s.gets(200, "GET /v1/workloads/db/explain", "")
	s.gets(200, "DELETE /v1/workloads/db", "")
	s.gets(201, "PUT /v1/workloads/db", db)
	list := decoded[api.List[api.Placement]](s.gets(200, "GET /v1/placements?host=h1&workload=db", ""))
	if len(list.Items) != 0 || len(list.Waiting) != 1 || len(list.Stopping) != 1 || s.statusOf("db").Placements[0].WaitsFor == "" {
		s.t.Fatalf("one placement should wait for another to stop: %+v", list)
	}
	s.gets(200, "GET /v1/hosts/h1", "")
	s.gets(200, "POST /v1/reports", fmt.Sprintf(`{"reports": [{"id": %d, "health": "stopped"}]}`, list.Stopping[0].ID))
	s.gets(200, "DELETE /v1/workloads/db", "")
}

func tourJobs(s *member) {
	s.gets(201, "PUT /v1/workloads/build", `{"replicas": 2, "job": {"retries": 0, "keep": "1h"}, "rules": [{"host": "zone=b"}]}`)
	s.gets(api.CodeBlocked, "PATCH /v1/workloads/build", `{"data": 2}`)
	s.gets(200, "PATCH /v1/workloads/build", `{"job": {"keep": null}}`)
	s.gets(api.CodeInvalid, "POST /v1/hosts/h2/drain", `{"deadline": "soon"}`)
	s.gets(api.CodeInvalid, "POST /v1/cordon", `{"hosts": ["h2"], "deadline": "1h"}`)
	isJob := func(b api.Blocker) bool { return b.Code == api.BlockerJob }
	for route, body := range map[string]string{"POST /v1/hosts/h2/drain": `{"deadline": "1h"}`, "POST /v1/drain": `{"hosts": ["h2"], "deadline": "1h"}`} {
		s.gets(200, route, body)
		if status := decoded[api.Host](s.gets(200, "GET /v1/hosts/h2", "")).Status; status.DrainDeadline.IsZero() || !slices.ContainsFunc(status.Blockers, isJob) {
			s.t.Errorf("after %s the drain should wait for the job until its deadline: %+v", route, status)
		}
		s.gets(200, "POST /v1/hosts/h2/uncordon", "")
	}
	s.reportOn("build", api.HealthDone)
	s.reportOn("build", api.HealthFailed)
	if status := s.statusOf("build"); status.Done != 1 || len(status.Failures) != 1 || status.Ended.IsZero() {
		s.t.Errorf("the job should have ended: %+v", status)
	}
}
