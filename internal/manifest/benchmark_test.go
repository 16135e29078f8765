package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/internal/manifest"
)

// BenchmarkConvert10000Hosts reads a file and writes it as Berth's YAML, as berth convert does.
func BenchmarkConvert10000Hosts(b *testing.B) {
	const hosts = 10_000
	for _, format := range []struct{ name, head, each string }{
		{"berth-yaml", "", "---\nkind: Host\nname: h%d\nlabels: {zone: a, rack: r7, role: web, disk: ssd}\nresources: {cpu: 8, memory: 32Gi}\n"},
		{"berth-json", "", `{"kind":"Host","name":"h%d","labels":{"zone":"a","rack":"r7","role":"web","disk":"ssd"},"resources":{"cpu":8,"memory":"32Gi"}}` + "\n"},
		{"kubernetes", "kind: List\nitems:\n", "- kind: Node\n  metadata:\n    name: h%d\n    labels: {zone: a, rack: r7, role: web, disk: ssd}\n" +
			"  spec:\n    taints: [{key: a, effect: NoSchedule}]\n  status:\n    allocatable: {cpu: 8, memory: 32Gi}\n"},
		{"ansible-ini", "[nodes]\n", `h%d openshift_node_labels="{'zone': 'a', 'rack': 'r7', 'role': 'web', 'disk': 'ssd'}"` + "\n"},
		{"ansible-yaml", "all:\n  hosts:\n", "    h%d:\n      berth_labels: {zone: a, rack: r7, role: web, disk: ssd}\n"},
	} {
		var text strings.Builder
		text.WriteString(format.head)
		for i := range hosts {
			fmt.Fprintf(&text, format.each, i)
		}
		b.Run(format.name, func(b *testing.B) {
			for b.Loop() {
				m, err := loadText(text.String(), manifest.Options{})
				if err != nil || len(m.Hosts) != hosts {
					b.Fatalf("%d hosts were not read: %v", hosts, err)
				}
				toYAML(b, m)
			}
		})
	}
}

// BenchmarkConvert1000Services does the same for the largest stack.
func BenchmarkConvert1000Services(b *testing.B) {
	const services = 1000
	for _, format := range []struct{ name, head, each string }{
		{"compose", "services:\n", "  s%d:\n    image: shop:${TAG}\n    environment: [A=1, B=2, C=$TAG]\n    labels: [tier=front, ci=true]\n" +
			"    ports: ['80:80']\n    volumes: ['./data:/data']\n" +
			"    deploy:\n      replicas: 2\n      placement: {constraints: [node.labels.disk == ssd]}\n      resources: {reservations: {memory: 1g}}\n"},
		{"rancher", "", "s%d:\n  image: shop:${TAG}\n  ports: ['80:80']\n  labels: {'io.rancher.scheduler.affinity:host_label': disk=ssd}\n"},
	} {
		var text strings.Builder
		text.WriteString(format.head)
		for i := range services {
			fmt.Fprintf(&text, format.each, i)
		}
		b.Run(format.name, func(b *testing.B) {
			for b.Loop() {
				m, err := loadText(text.String(), manifest.Options{Stack: "s", Env: map[string]string{"TAG": "1"}})
				if err != nil || len(m.Workloads) != services {
					b.Fatalf("%d services were not read: %v", services, err)
				}
				toYAML(b, m)
			}
		})
	}
}
