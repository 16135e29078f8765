package engine

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/problem"
	"github.com/berth/berth/internal/spec"
)

// PutTeam declares a team. Lowering its quota evicts nothing.
type PutTeam struct {
	name  string
	stack string // empty: unchanged
	spec  *spec.Team
}

// ParseTeam validates a team.
func ParseTeam(in *api.Team) (PutTeam, error) {
	parsed, err := spec.ParseTeam(in)
	return PutTeam{name: in.Name, stack: in.Stack, spec: parsed}, err
}

func (op PutTeam) subject() subject { return subject{team: op.name} }

func (op PutTeam) edit(t *transaction) error {
	if old := t.st.Team(op.name); old != nil {
		op.stack = cmp.Or(op.stack, old.Stack)
	} else {
		t.out.Created = true
	}
	return t.putTeam(op)
}

func (t *transaction) putTeam(op PutTeam) error {
	if old := t.st.Team(op.name); old != nil {
		if err := t.checkOwner("team", op.name, old.Stack, op.stack); err != nil {
			return err
		}
	} else if t.st.TeamCount() >= spec.MaxTeams {
		return problem.New(api.CodeClusterFull, "a cluster holds at most %d teams; delete some first", spec.MaxTeams)
	}
	t.PutTeam(op.name, op.stack, op.spec)
	return nil
}

// checkTeamExists refuses the field team of a workload or a token, unless it is empty or names a declared team.
func (t *transaction) checkTeamExists(name string) error {
	if name == "" || t.st.Team(name) != nil {
		return nil
	}
	return spec.Invalid("team", "there is no team %s; an admin must declare it first", name)
}

// DeleteTeam forgets a team that has no workloads and no tokens.
type DeleteTeam struct{ Name string }

func (op DeleteTeam) subject() subject { return subject{team: op.Name} }

func (op DeleteTeam) edit(t *transaction) error {
	if t.st.Team(op.Name) == nil {
		return problem.NotFound("team", op.Name)
	}
	// Force does not help: whatever was left would belong to the next team that took the name.
	if workloads, tokens := t.st.Account(op.Name).Workloads, t.tokensOf(op.Name); workloads+tokens > 0 {
		return problem.New(api.CodeBlocked, "the team %s still has %s and %s; delete or revoke them first",
			op.Name, counted(workloads, "workload"), counted(tokens, "token"))
	}
	t.DeleteTeam(op.Name)
	return nil
}

// tokensOf counts a team's tokens. One pass over the tokens serves all the teams that a request deletes.
func (t *transaction) tokensOf(team string) int {
	if t.tokensByTeam == nil {
		t.tokensByTeam = map[string]int{}
		for token := range t.st.Tokens() {
			t.tokensByTeam[token.Team]++
		}
	}
	return t.tokensByTeam[team]
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
