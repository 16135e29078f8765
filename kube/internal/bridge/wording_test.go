package bridge

import (
	"testing"

	"github.com/berth/berth/api"
)

func TestReasonsNameNothingOfAnotherNamespace(t *testing.T) {
	const near, far = "pod.00000000-0000-0000-0000-000000000001", "pod.00000000-0000-0000-0000-000000000002"
	names := map[string]string{near: "red/web", far: "reddish/db"}
	for message, want := range map[string]string{
		"(" + near + " is on n1)":                                     "(red/web is on n1)",
		"(reddish/db is on n1)":                                       "(a pod of another namespace is on n1)",
		"(on n1, " + far + " holds it with placement 7)":              "(on n1, a pod of another namespace holds it with placement 7)",
		"a cycle: " + near + " waits for " + far:                      "a cycle: red/web waits for a pod of another namespace",
		`another workload's rule apart "a=b" (` + near + " is on n1)": `another workload's rule apart "a=b" (red/web is on n1)`,
		`another workload's rule apart "a=b" (` + far + " is on n1)":  "the anti-affinity of a pod of another namespace",
		`apart "k8s:namespace in (red),a=b"`:                          `apart "k8s:namespace in (red),a=b"`,
		`apart "k8s:namespace in (blue,red),a=b"`:                     `apart "k8s:namespace in (...),a=b"`,
		`apart "k8s:namespace=reddish"`:                               `apart "k8s:namespace in (...)"`,
	} {
		got := describe([]api.Reason{{Message: message}}, "red", func(workload string) string { return names[workload] })
		if got != "No Node fits: "+want {
			t.Errorf("%s\n got: %s\nwant: %s", message, got, want)
		}
	}
}
