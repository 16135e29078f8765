package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
	"github.com/berth/berth/internal/simulate"
)

func run(t *testing.T, text string, opts simulate.Options) *simulate.Result {
	t.Helper()
	m, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	result, err := simulate.Run(api.Apply{Hosts: m.Hosts, Workloads: m.Workloads, Teams: m.Teams}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// summary reads like "h1 h2 pending=1".
func summary(w simulate.Workload) string {
	words := slices.Clone(w.Hosts)
	if w.Pending > 0 {
		words = append(words, fmt.Sprintf("pending=%d", w.Pending))
	}
	if w.Unreachable > 0 {
		words = append(words, fmt.Sprintf("unreachable=%d", w.Unreachable))
	}
	return strings.Join(words, " ")
}

const fleet = `hosts:
  - {name: a1, labels: {zone: a}, agentless: true}
  - {name: a2, labels: {zone: a}}
  - {name: b1, labels: {zone: b}}
`

func TestWhatSurvivesALoss(t *testing.T) {
	for _, tc := range []struct {
		name, workload, want string
		fits                 bool
	}{
		{"replicas move", "replicas: 2", "b1 b1", true},
		{"after their wait", "replicas: 2, moveAfter: 12h", "b1 b1", true},
		{"unless pinned", "replicas: 3, moveAfter: never", "b1 unreachable=2", false},
		{"or with nowhere to go", "replicas: 2, maxPer: {host: 1}", "b1 unreachable=1", false},
		{"a per-host replica goes with its host", "perHost: true", "b1", true},
		{"but one must be left", "perHost: true, rules: [{host: zone=a}]", "", false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			result := run(t, fleet+"workloads: [{name: w, "+tc.workload+"}]", simulate.Options{Lose: []string{"berth/host=a1", "zone=a"}})
			if !result.Workloads[0].Fits || !slices.Equal(result.Loss.Hosts, []string{"a1", "a2"}) {
				t.Fatalf("before the loss of %v: %+v", result.Loss.Hosts, result.Workloads)
			}
			if got := summary(result.Loss.Workloads[0]); got != tc.want || result.Fits != tc.fits {
				t.Errorf("got %q and fits %t, want %q and %t", got, result.Fits, tc.want, tc.fits)
			}
		})
	}
}

// A later moveAfter runs the clock past every timeout and keep.
func TestFieldsAboutRunningDoNotChangeWhereReplicasGo(t *testing.T) {
	outcome := func(fields string) string {
		result := run(t, fleet+"workloads: [{name: late, moveAfter: 48h}, {name: w, replicas: 3, moveAfter: 1h, "+fields+"}]", simulate.Options{Lose: []string{"zone=a"}})
		return fmt.Sprint(summary(result.Workloads[1]), "; ", summary(result.Loss.Workloads[1]), "; ", result.Fits, result.Warnings)
	}
	for _, rules := range []string{"priority: 1", "maxPer: {host: 2}"} {
		want := outcome(rules)
		for _, fields := range []string{
			"update: {timeout: 1s}", "update: {order: start-first, settle: 1m, onFailure: pause}, maxUnavailable: 0", "job: {keep: 0s}",
			"stopTimeout: 100h", "stopTimeout: 1s, stopIfCutOff: 10s, update: {}", "autoPorts: [http]",
		} {
			if got := outcome(rules + ", " + fields); got != want {
				t.Errorf("with %s and %s: got %s, want %s", rules, fields, got, want)
			}
		}
	}
}

func TestReservedPortsAreGivenToNobody(t *testing.T) {
	const files = "hosts: [{name: a, reservedPorts: [80, 20000-29999]}, {name: b, reservedPorts: []}]\nworkloads: [{name: auto, replicas: 2, autoPorts: [http]}, {name: w, replicas: 2, ports: [80]}]"
	if got := run(t, files, simulate.Options{}).Workloads; summary(got[0]) != "b b" || summary(got[1]) != "b pending=1" {
		t.Errorf("got %+v", got)
	}
}

func TestALossOfManyRevisionsIsSeenThrough(t *testing.T) {
	var text strings.Builder
	for i := range 600 {
		fmt.Fprintf(&text, "{kind: Host, name: a%d, labels: {zone: a}}\n---\n", i)
	}
	for i := range 3000 {
		fmt.Fprintf(&text, "{kind: Workload, name: w%d, moveAfter: 1m}\n---\n", i)
	}
	result := run(t, text.String()+"{kind: Host, name: b}", simulate.Options{Lose: []string{"zone=a"}})
	for _, w := range result.Loss.Workloads {
		if summary(w) != "b" {
			t.Fatalf("%s is on %s", w.Name, summary(w))
		}
	}
	if len(result.Loss.Hosts) != 600 || len(result.Loss.Workloads) != 3000 {
		t.Errorf("lost %d hosts under %d workloads", len(result.Loss.Hosts), len(result.Loss.Workloads))
	}
}

func TestAHostsDeclarationOverridesTheAssumedReport(t *testing.T) {
	result := run(t, `hosts: [{name: big}, {name: small, resources: {cpu: 1}}]
workloads: [{name: w, replicas: 4, resources: {cpu: 1}, rules: [{host: berth/os=linux}]}]`,
		simulate.Options{Report: api.Report{Resources: api.Resources{"cpu": "2"}, Facts: map[string]string{"os": "linux"}}})
	if w := result.Workloads[0]; summary(w) != "big big small pending=1" || result.Fits || w.Reasons[0].Code != api.ObstacleResources {
		t.Errorf("got %+v", w)
	}
}

func TestWarningsNameWhatCannotWorkAndNothingElse(t *testing.T) {
	for workload, want := range map[string]string{
		"rules: [{host: zone=a}]":                                       "",
		"rules: [{host: ZONE=A, ignoreCase: true}]":                     "",
		"rules: [{host: zone!=c}]":                                      "",
		"rules: [{host: berth/os=linux || os=linux}]":                   "",
		"replicas: 2, ports: [80], rules: [{host: zone=a, soft: true}]": "",
		"replicas: 3, rules: [{apart: berth/workload=w, soft: true}]":   "",
		"labels: {io.rancher.container.pull_image: always}":             "",

		"rules: [{host: ZONE=a}]":                                               "no host has the label ZONE,",
		"rules: [{host: 'zone in (a,c)'}]":                                      "no host has the label zone=c,",
		"rules: [{host: zone=a || zoen=b}]":                                     "no host has the label zoen,",
		"rules: [{host: zoen!=b}]":                                              "no host has the label zoen,",
		"rules: [{host: berth/host=a9, soft: true}]":                            "no host has the label berth/host=a9,",
		"spreadBy: [rack], maxPer: {rack: 1}":                                   "no host has the label rack,",
		"rules: [{host: 'zone=b, berth/host=a1', soft: true}]":                  "no host meets the rule",
		"replicas: 3, ports: [80], rules: [{host: zone=a, soft: true}]":         "2 hosts meet the rule host \"zone=a\" (soft, weight 1), with room for 2 of 3",
		"replicas: 3, rules: [{apart: berth/workload=w, by: zone, soft: true}]": "for only 2 of 3 replicas",
		"labels: {io.rancher.container.datacenter: test}":                       "does not know the label io.rancher.container.datacenter",
		"labels: {io.rancher.datacenter: test}":                                 "does not know the label io.rancher.datacenter",
	} {
		options := simulate.Options{Report: api.Report{Facts: map[string]string{"os": "linux"}}}
		got := run(t, fleet+"workloads: [{name: w, "+workload+"}]", options).Warnings
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
			t.Errorf("%s: got %q, want %q", workload, got, want)
		}
	}
}

func TestComposeGPUsAreFoundUnderEitherName(t *testing.T) {
	result := run(t, `{apiVersion: v1, kind: Node, metadata: {name: node}, status: {allocatable: {nvidia.com/gpu: "2"}}}
---
{kind: Host, name: own, resources: {gpu: 1}}
---
name: lab
services:
  train:
    deploy:
      replicas: 4
      resources: {reservations: {devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]}}
`, simulate.Options{})
	if got := summary(result.Workloads[0]); got != "node node own pending=1" {
		t.Errorf("lab.train is on %s", got)
	}
}
