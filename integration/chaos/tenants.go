package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

const (
	// gpu is the resource that comes as cards.
	gpu = "gpu"
	// sharedLabel keeps the tasks on the shared hosts, and everything else off them.
	sharedLabel = "shared"
	perHostTask = "monitor"
	// rollingTask is the one task with an update.
	rollingTask = "infer"
)

var (
	teams = []string{"ml", "ops"}
	// The sharedHosts are kept full, since the tasks and the groups ask for about twice what they have.
	sharedHosts = []string{"gpu1", "gpu2", "gpu3"}
	tasks       = []string{"crawl", "index", "render", "tune", "notebook", rollingTask, perHostTask}
	groups      = []group{
		{"train", teams[0], 4, api.WhenFullPreempt, []string{"ps", "worker"}},
		{"pipeline", teams[1], 4, api.WhenFullHold, []string{"reader", "writer"}},
		{"sweep", "", 2, api.WhenFullWait, []string{"trial", "judge"}},
	}
)

// group has what its members must agree on, so that each can also be written alone.
type group struct {
	name, team string
	priority   int
	whenFull   api.WhenFull
	members    []string
}

// anyTenantRequest is the load of the teams that compete for the shared hosts.
func (c *caller) anyTenantRequest(ctx context.Context) {
	pick(c.random, c.editTask, c.editTask, c.editTask, c.editTask, c.endTask, c.endTask, c.editGroup, c.editGroup, c.endGroup, c.endGroup,
		c.editQuota, c.steerSharedHost, c.steerTask)(ctx)
}

func (c *caller) declareTenants(ctx context.Context) {
	for _, name := range teams {
		c.putTeam(ctx, api.Team{Name: name, Quota: slotsOf(4)})
	}
	for _, name := range sharedHosts {
		c.declare(ctx, sharedHost(name, 4, 2))
	}
}

func sharedHost(name string, size, cards int) api.Host {
	return api.Host{
		Name: name, Agentless: true, Availability: api.AvailabilityActive, RequireAny: []string{sharedLabel + "=true"},
		Labels:    map[string]string{sharedLabel: "true", "zone": zones[slices.Index(sharedHosts, name)%2]},
		Resources: slotsOf(size), Devices: map[string][]string{gpu: []string{"0", "1", "2"}[:cards]},
	}
}

// editQuota raises a quota, or lowers it, often to less than the team uses.
func (c *caller) editQuota(ctx context.Context) {
	team := api.Team{Name: pick(c.random, teams...), Quota: slotsOf(3 + c.random.IntN(14))}
	if c.sometimes() {
		team.Quota[gpu] = pick[api.Quantity](c.random, "1", "1500m", "3")
	}
	if c.sometimes() {
		team.MaxReplicas = new(2 + c.random.IntN(6))
	}
	c.putTeam(ctx, team)
}

func (c *caller) putTeam(ctx context.Context, team api.Team) {
	c.steer(ctx, "team "+team.Name, func(key client.Option) (*api.Result, error) { return c.api.PutTeam(ctx, team, key) })
}

// newTask returns a workload for the shared hosts, of a random size.
func (c *caller) newTask(name, team string) api.Workload {
	w := api.Workload{
		Name: name, Team: team, Labels: map[string]string{sharedLabel: "true", "task": name}, Rules: []api.Rule{{Host: sharedLabel + "=true"}},
		Replicas: new(pick(c.random, 1, 1, 2)), Resources: slotsOf(pick(c.random, 1, 1, 2)), Strategy: pick(c.random, "", api.StrategyTight),
		Data: program{Behaviour: serves}.data(),
	}
	if c.random.IntN(2) == 0 {
		w.Resources[gpu] = pick[api.Quantity](c.random, "300m", "300m", "600m", "600m", "600m", "600m", "1", "2")
	}
	if c.sometimes() {
		w.StopTimeout = "1s"
	}
	return w
}

func (c *caller) editTask(ctx context.Context) {
	name := pick(c.random, tasks...)
	w := c.newTask(name, teams[slices.Index(tasks, name)%len(teams)])
	if c.sometimes() {
		w.Team = pick(c.random, "", "", teams[0], teams[1])
	}
	if c.random.IntN(2) == 0 {
		c.addUrgency(&w)
	}
	// Tasks of all teams share the kinds, so a rule that saw past its own team would show.
	w.Labels["kind"] = pick(c.random, "x", "y")
	if name == perHostTask {
		w.Replicas, w.Resources, w.PerHost, w.StayOnDrain = nil, slotsOf(1), true, !c.sometimes()
	} else {
		c.addTaskRules(&w)
	}
	if name == rollingTask {
		c.addUpdate(&w)
	} else if c.sometimes() {
		w.MaxUnavailable = new(c.random.IntN(2))
	}
	c.putWorkload(ctx, w, c.perhapsForce()...)
}

// addUrgency gives a workload a priority, and mostly a claim on the room of those below it.
func (c *caller) addUrgency(w *api.Workload) {
	w.Priority, w.WhenFull = 1+c.random.IntN(4), pick(c.random, api.WhenFullWait, api.WhenFullHold, api.WhenFullHold, api.WhenFullPreempt, api.WhenFullPreempt)
}

func (c *caller) addTaskRules(w *api.Workload) {
	w.Replicas, w.Handover = new(1+c.random.IntN(4)), pick(c.random, "", "", "1s")
	kind, by := "kind="+pick(c.random, "x", "y"), pick(c.random, "host", "zone")
	switch c.random.IntN(10) {
	case 0:
		w.Rules = append(w.Rules, api.Rule{Near: kind, By: by})
	case 1:
		w.Rules = append(w.Rules, api.Rule{Apart: kind, By: by})
	case 2:
		w.Rules = append(w.Rules, api.Rule{Spread: kind, By: by, Soft: c.sometimes()})
	case 3, 4:
		w.MaxSkew = map[string]int{by: 1}
	case 5:
		w.MoveAfter = pinned
	}
}

func (c *caller) endTask(ctx context.Context) { c.deleteWorkloads(ctx, pick(c.random, tasks...)) }

// editGroup declares all of a group's members, or sometimes one. Half of the time they must be near each other.
func (c *caller) editGroup(ctx context.Context) {
	g, by := pick(c.random, groups...), pick(c.random, "", "", "host", "zone")
	o := &operation{verb: edit, name: g.name, value: c.unique()}
	var members []api.Workload
	for i, name := range g.members {
		w := c.newTask(name, g.team)
		w.Group, w.Priority, w.WhenFull, w.Labels[valueLabel] = &api.Group{Name: g.name, Size: len(g.members)}, g.priority, g.whenFull, o.value
		if by != "" {
			w.Rules = append(w.Rules, api.Rule{Near: "task=" + g.members[(i+1)%len(g.members)], By: by})
		}
		members = append(members, w)
	}
	if c.sometimes() {
		members = []api.Workload{pick(c.random, members...)}
	}
	force := c.perhapsForce()
	c.write(ctx, o, func(key client.Option) (*api.Result, error) {
		return c.api.Apply(ctx, api.Apply{Workloads: members}, append(force, key)...)
	})
}

func (c *caller) endGroup(ctx context.Context) {
	members := pick(c.random, groups...).members
	if c.sometimes() {
		members = []string{pick(c.random, members...)}
	}
	c.deleteWorkloads(ctx, members...)
}

func (c *caller) deleteWorkloads(ctx context.Context, names ...string) {
	c.steer(ctx, fmt.Sprint("delete ", names), func(key client.Option) (*api.Result, error) {
		return c.api.Apply(ctx, api.Apply{Delete: api.Deletions{Workloads: names}}, client.Force(), key)
	})
}

// steerSharedHost drains a host, or else makes it active with another size and other cards.
func (c *caller) steerSharedHost(ctx context.Context) {
	name := pick(c.random, sharedHosts...)
	if c.random.IntN(6) == 0 {
		c.steer(ctx, "drain "+name, func(key client.Option) (*api.Result, error) { return c.api.Drain(ctx, name, key) })
		return
	}
	c.declare(ctx, sharedHost(name, 4+c.random.IntN(3), 1+c.random.IntN(3)), c.perhapsForce()...)
}

// steerTask moves a replica, or releases it, which frees room for a holder.
func (c *caller) steerTask(ctx context.Context) {
	placements := c.look(ctx, sharedLabel)
	if len(placements) == 0 {
		return
	}
	id := pick(c.random, placements...).ID
	if c.sometimes() {
		c.steer(ctx, fmt.Sprint("release ", id), func(key client.Option) (*api.Result, error) { return c.api.Release(ctx, id, key) })
		return
	}
	c.steer(ctx, fmt.Sprint("move ", id), func(key client.Option) (*api.Result, error) { return c.api.Move(ctx, id, "", key) })
}
