package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/server"
)

// startCluster runs a server with two small hosts, in zones a and b.
func startCluster() (addresses []string, stop func()) {
	dir, err := os.MkdirTemp("", "berth-example-")
	check(err)
	s, err := server.New(server.Config{Listen: "127.0.0.1:0", DataDir: dir})
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()

	c, err := client.New(client.Config{Servers: []string{s.Addr()}})
	check(err)
	for name, zone := range map[string]string{"h1": "a", "h2": "b"} {
		_, err := c.DeclareHost(ctx, api.Host{Name: name, Agentless: true, Labels: map[string]string{"zone": zone}, Resources: api.Resources{"cpu": "2"}})
		check(err)
	}
	return []string{s.Addr()}, func() {
		cancel()
		check(errors.Join(<-stopped, os.RemoveAll(dir)))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	addresses, stop := startCluster()
	defer stop()

	c, err := client.New(client.Config{Servers: addresses})
	check(err)
	result, err := c.Place(context.Background(), api.Workload{
		Name:      "web",
		Replicas:  new(2),
		Resources: api.Resources{"cpu": "500m"},
		SpreadBy:  []string{"zone"},
	})
	check(err)
	for _, p := range result.Placements {
		fmt.Println("replica", p.Replica, "is on", p.Host)
	}
	// Output:
	// replica 0 is on h1
	// replica 1 is on h2
}

func ExampleClient_Place_noFit() {
	addresses, stop := startCluster()
	defer stop()
	c, err := client.New(client.Config{Servers: addresses})
	check(err)

	_, err = c.Place(context.Background(), api.Workload{Resources: api.Resources{"cpu": "8"}})
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.CodeNoFit {
		for _, reason := range problem.Reasons {
			fmt.Println(reason.Message)
		}
	}
	// Output: 2 hosts are short of cpu (needs 8, most free is 2 on h1)
}

// An orchestrator that crashes can ask again under the key of the job it was working on.
func ExampleKey() {
	addresses, stop := startCluster()
	defer stop()
	c, err := client.New(client.Config{Servers: addresses})
	check(err)

	for range 2 {
		result, err := c.Place(context.Background(), api.Workload{}, client.Key("job-1234"))
		check(err)
		fmt.Println(result.Name, "has placement", result.Placements[0].ID)
	}
	// Output:
	// w-3 has placement 1
	// w-3 has placement 1
}

// Listing and then watching after the list's revision misses nothing.
func ExampleClient_Watch() {
	addresses, stop := startCluster()
	defer stop()
	c, err := client.New(client.Config{Servers: addresses})
	check(err)
	ctx := context.Background()
	_, err = c.Place(ctx, api.Workload{Name: "web"})
	check(err)

	list, err := c.Placements(ctx, client.OfWorkload("web"))
	check(err)
	_, err = c.DeleteHost(ctx, list.Items[0].Host)
	check(err)

	for revision, err := range c.Watch(ctx, client.OfWorkload("web"), client.After(list.Revision)) {
		check(err) // after api.CodeGone, list again
		e := revision.Events[0]
		fmt.Println(e.Type, "from", e.From.Host, "to", e.Placement.Host, "because", e.Message)
		break
	}
	// Output: moved from h1 to h2 because h1 was deleted
}

// A replica that would pass its team's quota is pending, until the quota is raised or the team's other work ends.
func ExampleClient_PutTeam() {
	addresses, stop := startCluster()
	defer stop()
	c, err := client.New(client.Config{Servers: addresses})
	check(err)

	ctx := context.Background()
	_, err = c.PutTeam(ctx, api.Team{Name: "ml", Quota: api.Resources{"cpu": "2"}})
	check(err)
	result, err := c.PutWorkload(ctx, api.Workload{Name: "train", Team: "ml", Replicas: new(3), Resources: api.Resources{"cpu": "1"}})
	check(err)
	team, err := c.Team(ctx, "ml")
	check(err)
	fmt.Println("ml uses", team.Status.Used["cpu"], "of", team.Quota["cpu"], "cpu")
	fmt.Println(result.Workload.Status.Pending, "replica waits for", result.Workload.Status.Reasons[0].Code)
	// Output:
	// ml uses 2 of 2 cpu
	// 1 replica waits for quota
}
