package spec

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/berth/berth/api"
)

// ByHost is the domain key under which every host is a domain of its own.
const ByHost = "host"

// RuleKind says what a rule's selector matches: hosts to be on, or workloads to be near or apart from.
type RuleKind string

// The kinds of rule.
const (
	HostRule  RuleKind = "host"
	NearRule  RuleKind = "near"
	ApartRule RuleKind = "apart"
)

// Rule constrains where a workload's replicas go.
type Rule struct {
	Kind       RuleKind  `cbor:"1,keyasint"`
	Selector   *Selector `cbor:"2,keyasint"`
	By         string    `cbor:"3,keyasint,omitempty"` // empty for a HostRule
	Weight     int       `cbor:"4,keyasint,omitempty"` // zero for a hard rule
	IgnoreCase bool      `cbor:"5,keyasint,omitempty"`
}

// Hard reports whether the rule must always hold.
func (r Rule) Hard() bool { return r.Weight == 0 }

// Matches reports whether the rule's selector matches these labels.
func (r Rule) Matches(labels Labels) bool { return r.Selector.Matches(labels, r.IgnoreCase) }

// Equal reports whether two rules were written alike.
func (r Rule) Equal(other Rule) bool {
	return r.Kind == other.Kind && r.Selector.text == other.Selector.text && r.By == other.By &&
		r.Weight == other.Weight && r.IgnoreCase == other.IgnoreCase
}

// String describes the rule. Two rules are Equal exactly when their descriptions are.
func (r Rule) String() string { return r.describe(r.Selector.text) }

// Brief is String with a long selector cut short, since a message may repeat it for every replica and
// host.
func (r Rule) Brief() string { return r.describe(Abridge(r.Selector.text)) }

func (r Rule) describe(selector string) string {
	text := string(r.Kind) + " " + strconv.Quote(selector)
	if r.By != "" && r.By != ByHost {
		text += " by " + Quote(r.By)
	}
	if r.IgnoreCase {
		text += " ignoring case"
	}
	if !r.Hard() {
		text += fmt.Sprintf(" (soft, weight %d)", r.Weight)
	}
	return text
}

// ParseRule validates a rule.
func ParseRule(written api.Rule) (Rule, error) {
	r := Rule{IgnoreCase: written.IgnoreCase}
	text := cmp.Or(written.Host, written.Near, written.Apart)
	switch {
	case text == "" || len(text) != len(written.Host)+len(written.Near)+len(written.Apart):
		return Rule{}, errors.New("a rule needs a selector in exactly one of host, near and apart")
	case written.Host != "":
		r.Kind = HostRule
	case written.Near != "":
		r.Kind = NearRule
	default:
		r.Kind = ApartRule
	}
	var err error
	if r.Selector, err = ParseSelector(text); err != nil {
		return Rule{}, Within(string(r.Kind), err)
	}
	switch {
	case r.Kind == HostRule && written.By != "":
		return Rule{}, Invalid("by", "goes with near and apart, not with host")
	case written.Weight != 0 && !written.Soft:
		return Rule{}, Invalid("weight", "only a soft rule has a weight; add soft: true")
	case written.Weight < 0 || written.Weight > maxWeight:
		return Rule{}, Invalid("weight", "must be from 1 to %d", maxWeight)
	}
	if written.Soft {
		r.Weight = max(written.Weight, 1)
	}
	if r.Kind != HostRule {
		r.By = cmp.Or(written.By, ByHost)
		err = Within("by", checkKey(r.By))
	}
	return r, err
}

// API returns the wire form, without the defaults.
func (r Rule) API() api.Rule {
	written := api.Rule{Soft: !r.Hard(), IgnoreCase: r.IgnoreCase}
	switch r.Kind {
	case HostRule:
		written.Host = r.Selector.text
	case NearRule:
		written.Near = r.Selector.text
	case ApartRule:
		written.Apart = r.Selector.text
	}
	if r.By != ByHost {
		written.By = r.By
	}
	if r.Weight > 1 {
		written.Weight = r.Weight
	}
	return written
}
