package main

import (
	"fmt"
	"strconv"

	"github.com/berth/berth/api"
)

const (
	usualSize     = 1000
	usualReplicas = 3
	hostsPerRack  = 20
)

// declare adds hosts that also have a rack within their zone, a region that is a tenth of them in the order of their
// numbers, and a label of their own.
func (d *decider) declare(count int, adjust ...func(*api.Host)) {
	var body api.Apply
	for i := range count {
		h := host(i, 64)
		h.Agentless, h.Labels["node"] = true, h.Name
		h.Labels["rack"], h.Labels["region"] = fmt.Sprint(h.Labels["zone"], "-", i/zones/hostsPerRack), strconv.Itoa(10*i/count)
		for _, each := range adjust {
			each(&h)
		}
		body.Hosts = append(body.Hosts, h)
	}
	d.apply(body)
}

// variant adjusts the i-th of some services.
type variant func(w *api.Workload, i int)

// services returns workloads that are each labelled with their own name.
func services(prefix string, count, replicas int, adjust variant) (body api.Apply) {
	for i := range count {
		name := prefix + strconv.Itoa(i)
		w := api.Workload{Name: name, Labels: map[string]string{"app": name}, Replicas: &replicas, Resources: api.Resources{"cpu": "100m", "memory": "256Mi"}}
		adjust(&w, i)
		body.Workloads = append(body.Workloads, w)
	}
	return body
}

func ordinary(*api.Workload, int) {}

// withRule gives each service a rule, in whose selector "self" stands for the service's own label.
func withRule(r api.Rule) variant {
	return func(w *api.Workload, _ int) {
		own := r
		for _, selector := range []*string{&own.Near, &own.Apart, &own.Spread} {
			if *selector == "self" {
				*selector = "app=" + w.Name
			}
		}
		w.Rules = append(w.Rules, own)
	}
}

func spreadBy(keys ...string) variant { return func(w *api.Workload, _ int) { w.SpreadBy = keys } }

func maxSkew(key string) variant {
	return func(w *api.Workload, _ int) { w.MaxSkew = map[string]int{key: 1} }
}

// applying is an apply that must place all its replicas, on n hosts.
func applying(d *decider, hosts int, body api.Apply) func() {
	d.declare(hosts)
	replicas := 0
	for _, w := range body.Workloads {
		if w.PerHost {
			replicas += hosts
		} else {
			replicas += *w.Replicas
		}
	}
	return func() {
		d.apply(body)
		d.expect(replicas)
	}
}

func manyServices(adjust variant) func(*decider, int) func() {
	return func(d *decider, n int) func() { return applying(d, n, services("w", n, usualReplicas, adjust)) }
}

func oneService(adjust variant) func(*decider, int) func() {
	return func(d *decider, n int) func() { return applying(d, n, services("w", 1, n, adjust)) }
}

// ruleCases has each kind of rule on N hosts: in N workloads of three replicas, or in one of N replicas.
func ruleCases() []growthCase {
	many := func(name string, adjust variant) growthCase {
		return growthCase{"N workloads, " + name, usualSize, manyServices(adjust)}
	}
	one := func(name string, adjust variant) growthCase {
		return growthCase{"N replicas, " + name, usualSize, oneService(adjust)}
	}
	return []growthCase{
		many("plain", ordinary),
		many("pack", func(w *api.Workload, _ int) { w.Strategy = api.StrategyPack }),
		many("host rule", withRule(api.Rule{Host: "role=r1"})),
		many("soft host rule", withRule(api.Rule{Host: "role=r1", Soft: true})),
		many("a host rule each", func(w *api.Workload, i int) { w.Rules = []api.Rule{{Host: "node!=" + hostName(i)}} }),
		many("apart by host", withRule(api.Rule{Apart: "self"})),
		many("apart by zone", withRule(api.Rule{Apart: "self", By: "zone"})),
		many("apart by region", withRule(api.Rule{Apart: "self", By: "region"})),
		many("apart by rack", withRule(api.Rule{Apart: "self", By: "rack"})),
		many("soft apart by zone", withRule(api.Rule{Apart: "self", By: "zone", Soft: true})),
		many("together by zone", withRule(api.Rule{Near: "self", By: "zone"})),
		many("together by host", withRule(api.Rule{Near: "self"})),
		many("soft together by zone", withRule(api.Rule{Near: "self", By: "zone", Soft: true})),
		many("near or first", withRule(api.Rule{Near: "self", By: "zone", OrFirst: true})),
		many("near another", func(w *api.Workload, i int) {
			if i%2 == 1 {
				w.Rules = []api.Rule{{Near: "app=w" + strconv.Itoa(i-1)}}
			}
		}),
		many("maxPer zone", func(w *api.Workload, _ int) { w.MaxPer = map[string]int{"zone": 1} }),
		many("maxSkew zone", maxSkew("zone")),
		many("maxSkew host", maxSkew("host")),
		many("spread rule", withRule(api.Rule{Spread: "self", By: "zone"})),
		many("spread rule among hosts", withRule(api.Rule{Spread: "self", By: "zone", Among: "role=r1"})),
		many("spreadBy zone", spreadBy("zone")),
		many("spreadBy zone and rack", spreadBy("zone", "rack")),
		many("a port each", func(w *api.Workload, i int) { w.Ports = portRanges(i, 1) }),
		many("automatic ports", func(w *api.Workload, _ int) { w.AutoPorts = []string{"http"} }),
		many("in groups", func(w *api.Workload, i int) { w.Group = &api.Group{Name: "g" + strconv.Itoa(i/2), Size: 2} }),
		one("plain", ordinary),
		one("spreadBy zone and rack", spreadBy("zone", "rack")),
		one("spreadBy a label of each host", spreadBy("node")),
		one("spreadBy zone and a label of each host", spreadBy("zone", "node")),
		one("maxSkew by a label of each host", maxSkew("node")),
		one("apart by a label of each host", withRule(api.Rule{Apart: "self", By: "node"})),
		one("soft apart by a label of each host", withRule(api.Rule{Apart: "self", By: "node", Soft: true})),
		one("spread rule among hosts", withRule(api.Rule{Spread: "self", By: "zone", Among: "role"})),
	}
}

// portRanges returns the i-th of some sets of ranges that do not overlap.
func portRanges(i, count int) (ports []api.Port) {
	for n := i * count; n < (i+1)*count; n++ {
		ports = append(ports, api.Port(fmt.Sprintf("%d-%d", 1000+2*n, 1001+2*n)))
	}
	return ports
}
