package manifest_test

import (
	"testing"

	"github.com/berth/berth/internal/manifest"
)

func TestAPublishedPortIsReservedUnlessSwarmRunsTheFile(t *testing.T) {
	const service = "services:\n  web:\n    ports: ['80:80']\n"
	for _, tc := range []struct {
		name, text, format string
		ports, warnings    int
	}{
		{"Compose", service, "", 1, 0},
		{"Compose with limits", service + "    deploy: {resources: {limits: {memory: 1g}}}\n", "", 1, 0},
		{"said to be Swarm", service, "swarm", 0, 0},
		{"only replicas", service + "    deploy: {replicas: 2}\n", "", 0, 1},
		{"replicas and a key that Swarm refuses", "name: s\n" + service + "    deploy: {replicas: 2}\n", "", 1, 0},
		{"another service's mode", service + "  logs:\n    deploy: {mode: global}\n", "", 0, 0},
		{"a mode, and said to be Compose", service + "  logs:\n    deploy: {mode: global}\n", "compose", 1, 0},
		{"keys of both", service + "    mem_reservation: 1g\n    deploy: {mode: global}\n", "", 0, 1},
		{"the version and a key that Swarm refuses", "version: '3.8'\n" + service + "    mem_reservation: 1g\n", "", 1, 0},
		{"only the version", "version: '3.8'\n" + service, "", 0, 1},
		{"said to be Compose", "version: '3.8'\n" + service, "compose", 1, 0},
	} {
		m, err := loadText(tc.text, manifest.Options{Stack: "s", Format: tc.format})
		if err != nil {
			t.Fatalf("%s: %v", tc.name, err)
		}
		if ports := m.Workloads[0].Ports; len(ports) != tc.ports || len(m.Warnings) != tc.warnings {
			t.Errorf("%s: got the ports %v and the warnings %q", tc.name, ports, m.Warnings)
		}
	}
}
