package render

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

// Teams prints a table of teams, with a column for each resource that one of them has a quota of. A wide table also has
// the resources that are used with no limit.
func (p Printer) Teams(teams []api.Team, wide bool) {
	type team = api.Team
	columns := []column[team]{
		{"NAME", true, func(t *team) string { return t.Name }, nil},
		{"WORKLOADS", true, func(t *team) string { return strconv.Itoa(t.Status.Workloads) }, nil},
		{"REPLICAS", true, func(t *team) string { return ReplicasUsed(t).String() }, func(t *team) Color { return Caution.When(ReplicasUsed(t).over) }},
	}
	resources := api.Resources{}
	for _, t := range teams {
		maps.Copy(resources, t.Quota)
		if wide {
			maps.Copy(resources, t.Status.Used)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		columns = append(columns, column[team]{
			strings.ToUpper(name), true,
			func(t *team) string { return QuotaUsed(t, name).String() }, func(t *team) Color { return Caution.When(QuotaUsed(t, name).over) },
		})
	}
	printTable(p, teams, append(columns,
		ifAny(true, teams, "MAX-PRIORITY", func(t *team) string { return Optional(t.MaxPriority) }),
		ifAny(true, teams, "TRUSTED", func(t *team) string { return Flag(t.Trusted) }),
		column[team]{"STACK", wide, func(t *team) string { return t.Stack }, nil},
	))
}

// Use is how much a team has taken of one thing, and its limit if it has one.
type Use struct {
	used, limit string
	// over is possible because lowering a limit evicts nothing.
	over bool
}

// String writes the use as in "6/8" or "10/8 (over)", and with no limit as in "6".
func (u Use) String() string {
	switch {
	case u.limit == "":
		return u.used
	case u.over:
		return u.used + "/" + u.limit + " (over)"
	}
	return u.used + "/" + u.limit
}

// ReplicasUsed returns a team's placed replicas against its maxReplicas.
func ReplicasUsed(t *api.Team) Use {
	return Use{strconv.Itoa(t.Status.Replicas), Optional(t.MaxReplicas), t.MaxReplicas != nil && t.Status.Replicas > *t.MaxReplicas}
}

// QuotaUsed returns what a team reserves of a resource against its quota.
func QuotaUsed(t *api.Team, resource string) Use {
	used, quota := cmp.Or(t.Status.Used[resource], "0"), t.Quota[resource]
	usedMillis, usedErr := spec.ParseQuantity(resource, used)
	quotaMillis, quotaErr := spec.ParseQuantity(resource, quota)
	return Use{string(used), string(quota), usedErr == nil && quotaErr == nil && usedMillis > quotaMillis}
}

// limits writes what bounds a team's placements, as in "quota: cpu=8,gpu=2 and maxReplicas: 10".
func limits(t *api.Team) string {
	var parts []string
	if len(t.Quota) > 0 {
		parts = append(parts, "quota: "+CommaList(Pairs(t.Quota)))
	}
	if t.MaxReplicas != nil {
		parts = append(parts, "maxReplicas: "+Optional(t.MaxReplicas))
	}
	return cmp.Or(strings.Join(parts, " and "), "no quota")
}
