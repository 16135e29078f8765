package httpapi_test

import "github.com/berth/berth/api"

func tourTeams(s *member) {
	const ml = "/v1/teams/ml"
	s.gets(api.CodeInvalid, "PUT /v1/workloads/train", `{"team": "ml"}`)
	s.gets(201, "PUT "+ml+"?dryRun=true", "{}")
	s.gets(api.CodeNotFound, "GET "+ml, "")
	created := s.gets(201, "PUT "+ml, `{"kind": "Team", "quota": {"gpu": 2}, "maxReplicas": 5, "maxPriority": 10, "trusted": true, "stack": "lab"}`, "If-Match", `"0"`)
	read := s.gets(200, "GET "+ml, "")
	s.gets(200, "PUT "+ml, string(read.body), "If-Match", created.Get("ETag"), keyHeader, "team")
	s.gets(api.CodeKeyReused, "PUT "+ml, "{}", keyHeader, "team")
	s.gets(api.CodePreconditionFailed, "PUT "+ml, "{}", "If-Match", `"999"`)
	s.gets(api.CodeExists, "PUT "+ml, `{"stack": "other"}`)

	s.gets(201, "PUT /v1/hosts/cards", `{"agentless": true, "labels": {"zone": "c"}, "devices": {"gpu": ["0", "1"]}, "requireAny": ["berth/team=ml"]}`)
	team := s.newToken(`{"name": "ml", "role": "orchestrator", "team": "ml"}`)
	team.gets(201, "PUT /v1/workloads/train", `{"resources": {"gpu": "600m"}, "strategy": "tight", "group": {"name": "run", "size": 1}, "whenFull": "preempt",
		"maxSkew": {"zone": 2}, "rules": [{"spread": "app=train", "by": "zone", "maxSkew": 2, "minDomains": 1, "soft": true}]}`)
	team.gets(201, "PUT /v1/workloads/watch", `{"perHost": true, "stayOnDrain": true, "rules": [{"host": "zone=c"}]}`)
	team.gets(200, "PATCH /v1/workloads/train", `{"group": {"size": 1}, "whenFull": "hold", "maxSkew": {"zone": 3}}`)
	team.gets(api.CodeForbidden, "PATCH /v1/workloads/train", `{"priority": 11}`)
	for _, path := range []string{"workloads/train", "workloads/train/explain", "workloads?team=ml", "placements?team=ml", "events?team=ml", "hosts/cards"} {
		team.gets(200, "GET /v1/"+path, "")
	}
	if teams := decoded[api.List[api.Team]](s.gets(200, "GET /v1/teams", "")).Items; len(teams) != 1 || teams[0].Status.Used["gpu"] != "600m" || teams[0].Status.Workloads != 2 {
		s.t.Errorf("ml should have two workloads, and 600m of a card: %+v", teams)
	}
	s.gets(200, "POST /v1/hosts/cards/drain", "")

	s.gets(api.CodeBlocked, "DELETE "+ml, "")
	s.gets(200, "DELETE /v1/tokens/ml", "")
	s.gets(200, "POST /v1/apply", `{"stack": "lab", "teams": [{"name": "ops"}], "delete": {"hosts": ["cards"], "workloads": ["train", "watch"], "teams": ["ml"]}}`)
	s.gets(api.CodeNotFound, "DELETE "+ml, "")
	s.gets(api.CodePreconditionFailed, "DELETE /v1/teams/ops", "", "If-Match", `"999"`)
	s.gets(200, "DELETE /v1/teams/ops", "")
}
