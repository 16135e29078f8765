package rule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/scheduler/schedulertest"
)

// reasons returns the messages of a workload's Reasons, sorted.
func reasons(x *schedulertest.Fixture, workload string) string {
	var messages []string
	for _, reason := range x.Checker(workload).Reasons() {
		messages = append(messages, reason.Message)
	}
	slices.Sort(messages)
	return strings.Join(messages, "; ")
}

func TestReasonsCountEachHostOnceAndNameTheClosest(t *testing.T) {
	x := schedulertest.New(t, "c1 availability: cordoned, resources: {cpu: 8}", "c2 availability: cordoned, resources: {cpu: 8}",
		"h1 resources: {cpu: 1}", "h3 resources: {cpu: 3}", "h2 resources: {cpu: 3}")
	x.PutWorkload("w", "resources: {cpu: 4}")
	schedulertest.Expect(t, "reasons", reasons(x, "w"), "2 hosts are cordoned; 3 hosts are short of cpu (needs 4, most free is 3 on h2)")
}

func TestReasonsOfOneKindAreBounded(t *testing.T) {
	x := schedulertest.New(t)
	x.PutWorkload("w", "")
	schedulertest.Expect(t, "with no hosts", reasons(x, "w"), "there are no hosts")
	for i := range 20 {
		x.PutHost(fmt.Sprint("h", i), fmt.Sprintf("requireAny: [team=%d]", i))
	}
	schedulertest.Expect(t, "reasons", len(x.Checker("w").Reasons()), 9)
	schedulertest.Expect(t, "the rest are counted", strings.Contains(reasons(x, "w"), "12 hosts have other obstacles of this kind"), true)
}

func TestReasonNamesACycleOfNearRules(t *testing.T) {
	x := schedulertest.New(t, "h")
	x.PutWorkload("a", "labels: {app: a}, rules: [{near: app=b}]")
	x.PutWorkload("b", "labels: {app: b}, rules: [{near: app=a}]")
	schedulertest.Expect(t, "reasons", reasons(x, "a"), `1 host has no neighbour for the rule near "app=b" (a cycle: a waits for b, which waits for a)`)
}

func TestPerHostWorkloadIsPendingOnlyWhereItIsAdmitted(t *testing.T) {
	x := schedulertest.New(t, "has resources: {cpu: 1}", "full", "tainted taints: ['t:NoSchedule']")
	w := x.PutWorkload("w", "perHost: true, resources: {cpu: 1}", "has")
	schedulertest.Expect(t, "pending", x.Rules.Pending(w), 1)
	schedulertest.Expect(t, "reasons", reasons(x, "w"), "1 host is short of cpu (needs 1, most free is 0 on full)")
}

func TestAdviceNamesRulesThatCannotDoWhatTheyMean(t *testing.T) {
	x := schedulertest.New(t, "a labels: {zone: a, disk: ssd}", "b labels: {zone: b}")
	for fields, want := range map[string]string{
		"spreadBy: [zone], rules: [{host: disk=ssd}]":                                  "",
		"maxPer: {rack: 1}, spreadBy: [rack]":                                          "no host has the label rack, which maxPer names",
		"rules: [{host: disk=hdd}]":                                                    `no host has the label disk=hdd, which the rule host "disk=hdd" names`,
		"rules: [{host: 'zone=b, disk', soft: true}]":                                  "so it has no effect",
		"replicas: 2, ports: [80], rules: [{host: disk, soft: true}]":                  "with room for 1 of 2 replicas",
		"replicas: 3, labels: {app: w}, rules: [{apart: app=w, by: zone, soft: true}]": "for only 2 of 3 replicas",
	} {
		x.PutWorkload("w", fields)
		advice := x.Rules.Advice(x.State.Workload("w"))
		if len(advice) != min(1, len(want)) || !strings.Contains(strings.Join(advice, ""), want) {
			t.Errorf("{%s}: got %q, want %q", fields, advice, want)
		}
	}
}
