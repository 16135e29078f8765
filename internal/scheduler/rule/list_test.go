package rule

import (
	"testing"
)

func TestHostOnlyRulesComeFirst(t *testing.T) {
	for i := 1; i < len(rules); i++ {
		if rules[i].hostOnly && !rules[i-1].hostOnly {
			t.Errorf("rule %d is hostOnly and follows one that is not, so Admits would look at placements", i)
		}
	}
}
