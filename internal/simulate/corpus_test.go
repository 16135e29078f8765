package simulate_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
	"github.com/berth/berth/internal/simulate"
)

// realFiles pairs a real file with a fleet, or with workloads, on which its own rules decide the
// placements. Where they leave a choice, alternatives are joined by " | ", or a rule is checked.
var realFiles = []struct {
	path string
	env  map[string]string
	ours string
	want map[string]string
	// distinct lists workloads of which no two replicas may share a host.
	distinct []string
	// together lists workloads that must be on the same hosts.
	together []string
}{
	{
		// Three members, never two to a host, preferring etcd=true. The sidekick takes no host of its own.
		path: "rancher/community-etcd-ha-7",
		ours: `hosts: [{name: a}, {name: b}, {name: e1, labels: {etcd: true}}, {name: e2, labels: {ETCD: True}}]`,
		want: map[string]string{"etcd": "a e1 e2 | b e1 e2"},
	},
	{
		// The same shape with a hard host rule: the third member has nowhere to go.
		path: "rancher/community-mongodb-3", env: map[string]string{"host_label": "db=true"},
		ours: `hosts: [{name: a}, {name: b, labels: {db: false}}, {name: d1, labels: {db: true}}, {name: d2, labels: {db: true}}]`,
		want: map[string]string{"mongo-cluster": "d1 d2 pending=1"},
	},
	{
		// Brokers only prefer to be apart, but a public address binds port 9092.
		path: "rancher/community-kafka-6", env: map[string]string{"host_label": "kafka=true", "kafka_pub_ip": "true"},
		ours: `hosts: [{name: a}, {name: k1, labels: {kafka: true}}, {name: k2, labels: {kafka: true}}]`,
		want: map[string]string{"broker": "k1 k2 pending=1"},
	},
	{
		// Without the port, the third doubles up rather than leave the labelled hosts.
		path: "rancher/community-kafka-6", env: map[string]string{"host_label": "kafka=true", "kafka_pub_ip": "false"},
		ours: `hosts: [{name: a}, {name: k1, labels: {kafka: true}}, {name: k2, labels: {kafka: true}}]`,
		want: map[string]string{"broker": "k1 k1 k2 | k1 k2 k2"},
	},
	{
		// Each rule is put together from two catalog defaults.
		path: "rancher/community-keepalived-0",
		ours: `hosts: [{name: a}, {name: b, labels: {vrrp_role: master}}, {name: c, labels: {vrrp_role: backup}}]`,
		want: map[string]string{"keepalived-master": "b", "keepalived-backup": "c"},
	},
	{
		// Global, except where excluded. A missing label passes _ne, and a gate binds a global service.
		path: "rancher/community-janitor-4",
		ours: `hosts: [{name: a}, {name: b, labels: {janitor.exclude: true}}, {name: c, labels: {janitor.exclude: false}},
		               {name: d, labels: {io.rancher.scheduler.require_any: ci=true}}]`,
		want: map[string]string{"cleanup": "a c"},
	},
	{
		// Global on traefik_lb=true, with ports 8000 and 8080. 8443 is bound only with HTTPS.
		path: "rancher/community-traefik-33",
		ours: `{hosts: [{name: a}, {name: t1, labels: {traefik_lb: true}}, {name: t2, labels: {traefik_lb: true}}],
		        workloads: [{name: http, replicas: 2, ports: [8080]}, {name: https, replicas: 3, ports: [8443]}]}`,
		want: map[string]string{"traefik": "t1 t2", "http": "a pending=1", "https": "a t1 t2"},
	},
	{
		// The three sds avoid each other. mdm misspells primary-mdm, whose own rule binds both ways.
		path:     "rancher/community-scaleio-0",
		ours:     `hosts: [{name: a}]`,
		want:     map[string]string{"tb": "a", "sds": "a pending=2", "mdm": "a | pending=1", "primary-mdm": "a | pending=1"},
		distinct: []string{"mdm", "primary-mdm"},
	},
	{
		// Four containers of three services prefer to be apart, on plone=true.
		path:     "rancher/community-plone-1",
		ours:     `hosts: [{name: a}, {name: p1, labels: &p {plone: true}}, {name: p2, labels: *p}, {name: p3, labels: *p}, {name: p4, labels: *p}]`,
		want:     map[string]string{"zeoserver": "p1 | p2 | p3 | p4", "lb": "p1 | p2 | p3 | p4", "plone": "p1 p2 | p1 p3 | p1 p4 | p2 p3 | p2 p4 | p3 p4"},
		distinct: []string{"zeoserver", "plone", "lb"},
	},
	{
		// The client prefers the server's host, against the pull of an empty one.
		path: "rancher/community-xpilot-0",
		ours: `hosts: [{name: a}, {name: b}]`,
		want: map[string]string{"server": "a | b", "client": "a | b"}, together: []string{"server", "client"},
	},
	{
		// The global balancer's host rule is soft, and stays soft. Agents prefer a host each.
		path: "rancher/community-drone-7", env: map[string]string{"agent_scale": "2"},
		ours: `hosts: [{name: a}, {name: b, labels: {drone_lb: true}}]`,
		want: map[string]string{"lb": "a b", "agent": "a b", "server": "a | b"},
	},
	{
		// Three planes. The API server and its authenticator each ask for the other, one of them softly.
		path: "rancher/library-k8s-63", env: map[string]string{"CONSTRAINT_TYPE": "required"},
		ours: `hosts: [{name: c1, labels: {compute: true}}, {name: c2, labels: {compute: true}},
		               {name: e1, labels: {etcd: true}}, {name: e2, labels: {etcd: true}}, {name: e3, labels: {etcd: true}},
		               {name: o1, labels: {orchestration: true}}, {name: o2, labels: {orchestration: true}}]`,
		want: map[string]string{
			"kubelet": "c1 c2", "kubelet-unschedulable": "e1 e2 e3 o1 o2", "proxy": "c1 c2 e1 e2 e3 o1 o2", "etcd": "e1 e2 e3",
			"kubernetes": "o1 | o2", "rancher-kubernetes-auth": "o1 | o2", "kubectld": "o1 | o2", "kubectl-shell": "o1 | o2",
			"scheduler": "o1 | o2", "controller-manager": "o1 | o2", "rancher-kubernetes-agent": "o1 | o2",
			"rancher-ingress-controller": "o1 | o2", "addon-starter": "o1 | o2",
		},
		together: []string{"kubernetes", "rancher-kubernetes-auth"},
	},
	{
		// Three by default, one to a labelled manager with 256 MiB free. Port 2379 is ingress, and binds no host.
		path: "swarm/etcd.yml",
		ours: `{hosts: [{name: m1, labels: &m {node.role: manager, etcd: true}, resources: &r {cpu: 1, memory: 1Gi}},
		                {name: m2, labels: *m, resources: {cpu: 250m, memory: 256Mi}}, {name: m3, labels: *m, resources: {cpu: 1, memory: 256M}},
		                {name: m4, labels: {node.role: manager}, resources: *r}, {name: w1, labels: {node.role: worker, etcd: true}, resources: *r}],
		        workloads: [{name: rival, ports: [2379], rules: [{host: berth/host=m1}]}]}`,
		want: map[string]string{"etcd": "m1 m2 pending=1", "rival": "m1"},
	},
	{
		// The proxy binds 80 and 443 on every host, and 8080 on none.
		path: "swarm/dogvscat-proxy-global.yml",
		ours: `{hosts: [{name: m, labels: {node.role: manager}}, {name: w, labels: {node.role: worker}}],
		        workloads: [{name: https, ports: [443]}, {name: admin, replicas: 2, ports: [8080]}]}`,
		want: map[string]string{"traefik": "m w", "dockersocket": "m", "consul": "m | w", "traefik-init": "m | w", "https": "pending=1", "admin": "m w"},
	},
	{
		// n2 is tainted, n4 unschedulable, and only n1 and n2 have whole cores: ten each.
		path: "k8s-nodes/popeye-list.yaml",
		ours: `workloads: [{name: plain, perHost: true}, {name: tolerant, perHost: true, tolerations: [t2]},
		                   {name: big, replicas: 3, resources: {cpu: 6}, tolerations: [t2]}, {name: control, rules: [{host: node-role.kubernetes.io/master}]}]`,
		want: map[string]string{"plain": "n1 n3 n5", "tolerant": "n1 n2 n3 n5", "big": "n1 n2 pending=1", "control": "n1"},
	},
	{
		// The master is unschedulable, and the three nodes are region=infra.
		path: "ansible/oa36-glusterfs-registry.ini",
		ours: `workloads: [{name: logs, perHost: true}, {name: registry, replicas: 4, ports: [5000], rules: [{host: region=infra}]}]`,
		want: map[string]string{"logs": "node0 node1 node2", "registry": "node0 node1 node2 pending=1"},
	},
}

func TestRealFilesArePlacedAsTheirOwnRulesSay(t *testing.T) {
	data := os.Getenv("BERTH_TESTDATA")
	if data == "" {
		t.Skip("BERTH_TESTDATA is not set, so there is no corpus of real files")
	}
	for _, tc := range realFiles {
		t.Run(tc.path, func(t *testing.T) {
			ours := strings.NewReader(strings.ReplaceAll(tc.ours, "\t", " "))
			m, err := manifest.Load([]string{filepath.Join(data, "corpus", tc.path), "-"}, manifest.Options{Stack: "s", Env: tc.env, Stdin: ours})
			if err != nil {
				t.Fatal(err)
			}
			result, err := simulate.Run(api.Apply{Hosts: m.Hosts, Workloads: m.Workloads}, simulate.Options{})
			if err != nil {
				t.Fatal(err)
			}
			placed, missing := map[string]simulate.Workload{}, maps.Clone(tc.want)
			for _, w := range result.Workloads {
				name := strings.TrimPrefix(w.Name, "s.")
				if !strings.Contains(" | "+tc.want[name]+" | ", " | "+summary(w)+" | ") {
					t.Errorf("%s is on %q, want %q", name, summary(w), cmp.Or(tc.want[name], "no such workload"))
				}
				placed[name] = w
				delete(missing, name)
			}
			if len(missing) > 0 {
				t.Errorf("these are missing: %v", missing)
			}
			taken := map[string]string{}
			for _, name := range tc.distinct {
				for _, host := range placed[name].Hosts {
					if taken[host] != "" {
						t.Errorf("%s shares %s with %s", name, host, taken[host])
					}
					taken[host] = name
				}
			}
			for _, name := range tc.together {
				if first := tc.together[0]; fmt.Sprint(placed[name].Hosts) != fmt.Sprint(placed[first].Hosts) {
					t.Errorf("%s is on %v, away from %s on %v", name, placed[name].Hosts, first, placed[first].Hosts)
				}
			}
		})
	}
}
