package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/spec"
)

// application is a server's question to the leader: is it a member, and if not, may it become one?
type application struct {
	Member  raft.ServerID `json:"member"`
	Address string        `json:"address"`
	// Admit is false when the server only wants to know.
	Admit bool `json:"admit"`
}

// roster is the leader's answer. Its members are committed, so a server may act on them for good.
type roster struct {
	Cluster    string   `json:"cluster"`
	Members    []Member `json:"members"`
	Supersedes []string `json:"supersedes,omitempty"`
	Refusal    string   `json:"refusal,omitempty"`
}

// join asks the leader that some contacts know of to take this empty server in.
func (c *Cluster) join(ctx context.Context, contacts []probe) (identity, error) {
	id := *c.identity.Load()
	// A slip in --peers must not add a server to a cluster that has never heard of it.
	c.invited = c.invited || len(c.config.Join) > 0 || slices.ContainsFunc(contacts, func(p probe) bool { return p.knowsOf(c.config.Name) })
	i := slices.IndexFunc(contacts, func(p probe) bool { return p.Leader.ID != "" })
	if i < 0 {
		return id, fmt.Errorf("%s belongs to the cluster %s, which formed without this data directory and has no leader to admit this server; "+
			"bring back a majority of its servers, or if they are lost, see 'berth recover'", nameOf(contacts[0].Member), contacts[0].Cluster)
	}
	answer, err := c.apply(ctx, &contacts[i], c.invited)
	switch {
	case err != nil:
		return id, err
	case !includes(answer.Members, id.Member):
		return id, fmt.Errorf("the cluster %s has no server named %s; run 'berth peer add %[2]s %s', or start this server with --join",
			answer.Cluster, c.config.Name, c.config.Address)
	}
	id.Cluster, id.Joined, id.Supersedes = answer.Cluster, answer.Members, answer.Supersedes
	return id, nil
}

func (p *probe) knowsOf(name string) bool {
	_, known := named(slices.Concat(p.Members, p.Founders), name)
	return known || slices.Contains(strings.Split(p.Listed, nameSeparator), name)
}

// apply sends an application to the leader that a contact follows.
func (c *Cluster) apply(ctx context.Context, contact *probe, admit bool) (answer roster, err error) {
	leader := contact.Leader
	if leader.ID == contact.Member {
		leader.Address = contact.at
	} else if listed := c.config.Peers[leader.Name()]; listed != "" {
		leader.Address = listed
	}
	err = c.exchange(ctx, http.MethodPost, leader, joinPath, rpcTimeout, application{c.identity.Load().Member, c.config.Address, admit}, &answer)
	switch {
	case err != nil:
		return answer, fmt.Errorf("ask the leader, %s: %w", leader.Name(), err)
	case answer.Refusal != "":
		return answer, errors.New(answer.Refusal)
	case answer.Cluster != contact.Cluster:
		return answer, fmt.Errorf("the server at %s belongs to another cluster than %s does", leader.Address, nameOf(contact.Member))
	}
	return answer, nil
}

func (c *Cluster) serveJoin(w http.ResponseWriter, request *http.Request) {
	var a application
	err := json.NewDecoder(http.MaxBytesReader(w, request.Body, maxProbeBytes)).Decode(&a)
	if err = cmp.Or(err, spec.CheckName(nameOf(a.Member))); err == nil && a.Admit {
		err = CheckAddress(a.Address)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, result := request.Context(), roster{Cluster: c.ID(), Supersedes: c.identity.Load().Supersedes}
	err = c.change(ctx, func(r *raft.Raft, members []Member) (err error) {
		if a.Admit && !includes(members, a.Member) {
			err = c.admitApplicant(ctx, r, members, a)
		}
		result.Members = c.members()
		return err
	})
	if errors.Is(err, ErrNotAppended) {
		result.Refusal = c.config.Name + " no longer leads"
	} else if err != nil {
		result.Refusal = err.Error()
	}
	answer(w, result)
}

// admitApplicant looks for the applicant first where this server expects its name, which need not
// be the address that the applicant knows itself by.
func (c *Cluster) admitApplicant(ctx context.Context, r *raft.Raft, members []Member, a application) (err error) {
	name := nameOf(a.Member)
	old, _ := named(members, name)
	for _, address := range slices.Compact([]string{cmp.Or(old.Address, c.config.Peers[name], a.Address), a.Address}) {
		var found Member
		if found, err = c.identify(ctx, name, address); err == nil && found.ID == a.Member {
			return c.admit(ctx, r, members, found)
		} else if err == nil {
			err = unfit("another machine is running as %s at %s; choose another name", name, address)
		}
	}
	return err
}
