package client_test

import (
	"errors"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

func TestATeamFromItsCreationToItsDeletion(t *testing.T) {
	t.Parallel()
	addresses, stop := startCluster()
	defer stop()
	c, err := client.New(client.Config{Servers: addresses})
	check(err)
	ctx := t.Context()

	created, err := c.PutTeam(ctx, api.Team{Name: "ml", MaxReplicas: new(5)}, client.IfMatch(0))
	if err != nil || created.Team == nil || *created.Team.MaxReplicas != 5 {
		t.Fatalf("got %+v, %v", created, err)
	}
	if _, err := c.PutTeam(ctx, api.Team{Name: "ml"}, client.IfMatch(0)); !errors.Is(err, api.CodePreconditionFailed) {
		t.Errorf("a second creation: %v", err)
	}
	_, err = c.Apply(ctx, api.Apply{Workloads: []api.Workload{{Name: "train", Team: "ml"}, {Name: "web"}}})
	check(err)
	if teams, err := c.Teams(ctx); err != nil || len(teams.Items) != 1 || teams.Items[0].Status.Replicas != 1 {
		t.Errorf("the teams: %+v, %v", teams, err)
	}
	if own, err := c.Workloads(ctx, client.OfTeam("ml")); err != nil || len(own.Items) != 1 || own.Items[0].Name != "train" {
		t.Errorf("its workloads: %+v, %v", own, err)
	}

	if _, err := c.DeleteTeam(ctx, "ml"); !errors.Is(err, api.CodeBlocked) {
		t.Errorf("deleting a team that has a workload: %v", err)
	}
	_, err = c.DeleteWorkload(ctx, "train")
	check(err)
	_, err = c.DeleteTeam(ctx, "ml")
	check(err)
	if _, err := c.Team(ctx, "ml"); !errors.Is(err, api.CodeNotFound) {
		t.Errorf("reading a deleted team: %v", err)
	}
}
