package rancher

import (
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/docker"
	"github.com/berth/berth/internal/spec"
)

var (
	uuidPattern  = regexp.MustCompile(`^(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64})$`)
	numberedName = regexp.MustCompile(`^(.+[-_].+)[-_](\d+)$`)
	toHyphens    = strings.NewReplacer("_", "-", "/", "-")
)

// findUnit returns the unit of the first member that passes a test, or nil.
func (st *stack) findUnit(test func(*member) bool) *unit {
	for _, u := range st.units {
		if slices.ContainsFunc(u.members, test) {
			return u
		}
	}
	return nil
}

// unitOf finds a service by its name, or a sidekick by "primary/sidekick".
func (st *stack) unitOf(name string) *unit {
	return st.findUnit(func(m *member) bool { return strings.EqualFold(m.Name, name) || strings.EqualFold(m.path(), name) })
}

func (u *unit) selector() string {
	return docker.Equals(serviceLabel, u.Labels[serviceLabel])
}

func (st *stack) containerLabelRule(a affinity, key, value string) error {
	switch strings.ToLower(key) {
	case serviceLabel, legacyServiceLabel:
		st.neighbourRule(a, docker.Equals(key, st.primaryName(a, value)))
		return nil
	case unitLabel:
		return st.refuse(a, "Berth does not know Rancher's deployment units; name the service with %s", serviceLabel)
	}
	// A rule must still find a sidekick by a label whose key its primary set to another value.
	var hidden []string
	for _, u := range st.hidden[foldedPair(key, value)] {
		hidden = append(hidden, u.selector())
	}
	if hidden == nil && strings.EqualFold(key, launchConfigLabel) {
		return st.refuse(a, "%s can name only a sidekick of this stack; name a service with %s", launchConfigLabel, serviceLabel)
	}
	st.neighbourRule(a, strings.Join(slices.Insert(hidden, 0, docker.Equals(key, value)), " || "))
	return nil
}

// primaryName turns a name of a service or sidekick into the "stack/service" that its workload has.
func (st *stack) primaryName(a affinity, name string) string {
	stack, rest, qualified := strings.Cut(name, "/")
	local := qualified && strings.EqualFold(stack, st.name)
	if u := st.unitOf(rest); local && u != nil {
		return u.Labels[serviceLabel]
	}
	if u := st.unitOf(name); u != nil {
		return u.Labels[serviceLabel]
	}
	if local || !qualified {
		st.Out.Warnf(a.Pos, "the rule names %.253q, which is not a service that these files define", name)
		return name
	}
	service, _, _ := strings.Cut(rest, "/")
	return stack + "/" + service
}

// containerRule reads a rule about one container. Berth's rules are about workloads, which comes
// to the same only if the workload has one replica.
func (st *stack) containerRule(a affinity, name string) error {
	if uuidPattern.MatchString(name) || spec.CheckName(name) != nil {
		return st.refuse(a, "Berth cannot find the container %.128q; name a service with a container_label rule on %s", name, serviceLabel)
	}
	u := st.findUnit(func(m *member) bool {
		return strings.EqualFold(m.Name, name) || strings.EqualFold(m.Last("container_name").Spelling(), name)
	})
	if u != nil {
		st.neighbourRule(a, u.selector())
		return nil
	}
	parts := numberedName.FindStringSubmatch(name)
	if parts == nil {
		st.Out.Warnf(a.Pos, "%s is not a container of this stack, so it is read as the name of a workload", name)
		st.neighbourRule(a, docker.Equals(spec.WorkloadLabel, name))
		return nil
	}
	stem, first := parts[1], parts[2] == "1"
	u = st.findUnit(func(m *member) bool {
		return strings.EqualFold(toHyphens.Replace(st.name+"/"+m.path()), toHyphens.Replace(stem))
	})
	several := !first || u != nil && (u.PerHost || *u.Replicas > 1)
	if several && !a.soft && !a.negated {
		return a.Errorf("Berth cannot follow %s alone among its service's replicas; a container_label rule on %s follows any of them", name, serviceLabel)
	}
	selector := foreignSelector(stem)
	if u != nil {
		selector = u.selector()
	}
	if several || u == nil {
		st.Out.Warnf(a.Pos, "the container %s is read as any replica of %s", name, selector)
	}
	st.neighbourRule(a, selector)
	return nil
}

// foreignSelector picks the service behind a "stack-service" of another stack. Either half may
// hold the separator, so it lists every way to split the name.
func foreignSelector(stem string) string {
	var names []string
	for i, r := range stem {
		if r == '-' || r == '_' {
			names = append(names, stem[:i]+"/"+stem[i+1:])
		}
	}
	return serviceLabel + " in (" + strings.Join(names, ",") + ")"
}
