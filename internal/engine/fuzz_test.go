package engine_test

import (
	"testing"

	"github.com/berth/berth/internal/audit"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/state"
)

// FuzzRequest wants any body to be refused with its field named, or else to make an entry and a
// snapshot that a server can read.
func FuzzRequest(f *testing.F) {
	verbs := []string{"register", "declare", "patch-host", "put", "place", "patch", "apply", "drain", "move", "fail", "rebalance", "report", "undo", "team"}
	for verb := range verbs {
		f.Add(uint8(verb), `{"labels": {"a": "é"}, "requireAny": ["a=1"], "taints": ["t=1:NoExecute"], "resources": {"cpu": 2}}`)
		f.Add(uint8(verb), `{"replicas": 2, "ports": [80], "maxPer": {"z": 1}, "rules": [{"near": "a in (b)", "by": "z", "soft": true}], "data": [null]}`)
		f.Add(uint8(verb), `{"stack": "s", "prune": true, "hosts": [{"name": "h"}], "workloads": [{"name": "w", "perHost": true}], "labels": null}`)
	}
	f.Add(uint8(1), `{"devices": {"cpu": ["0", "1"]}, "address": "::ffff:10.0.0.1", "reservedPorts": [22, "20000-29999"]}`)
	f.Add(uint8(3), `{"update": {"parallel": 2, "order": "start-first", "settle": "1s"}, "maxUnavailable": 0, "autoPorts": ["http"], "stopTimeout": "1s"}`)
	f.Add(uint8(4), `{"name": "j", "job": {"retries": 1, "keep": "0s"}, "stopTimeout": "1s", "stopIfCutOff": "1s"}`)
	f.Add(uint8(11), `{"reports": [{"id": 1, "specRevision": 2, "health": "ready"}, {"id": 1, "health": "failed", "message": "m"}]}`)
	f.Add(uint8(12), `{"to": 2}`)
	f.Add(uint8(13), `{"quota": {"cpu": 1}, "maxReplicas": 0, "maxPriority": -1, "trusted": true}`)
	f.Add(uint8(7), `{"hosts": ["x"], "selector": "z", "deadline": "1h"}`)
	f.Add(uint8(8), `{"to": "y"}`)
	f.Add(uint8(9), `{"message": "m"}`)
	f.Add(uint8(10), `{"selector": "a", "maxMoves": 1}`)
	f.Fuzz(func(t *testing.T, verb uint8, body string) {
		chosen := verbs[int(verb)%len(verbs)]
		name, special := map[string]string{"drain": "", "report": "", "move": "1", "fail": "1"}[chosen]
		if !special {
			name = "x"
		}
		op, err := enginetest.ParseOp(chosen, name, []byte(body))
		if err != nil {
			if p := problem.From(err); p.Status != 400 || p.Field == "" {
				t.Fatalf("refused with %+v", p)
			}
			return
		}
		l := enginetest.New(t)
		l.Do("register x {labels: {z: a}, resources: {cpu: 4}}")
		l.Do("put x {labels: {a: b}, data: {k: 1}, handover: 1m}")
		l.Do("register y")
		l.Do("raise-format")
		if out := l.Engine.Do(l.Now, &engine.Request{Op: op, Force: true, Key: state.Hash{1}}); out.Refusal != nil && out.Refusal.Status >= 500 {
			t.Fatalf("failed with %+v", out.Refusal)
		}
		l.Commit()
		restored, _ := enginetest.Restored(t, l.FSM).State()
		if violations := audit.Check(restored); len(violations) > 0 {
			t.Fatalf("%+v", violations)
		}
	})
}
