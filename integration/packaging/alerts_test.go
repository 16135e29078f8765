//go:build packaging

package packaging

import "testing"

func TestAlertsFireWhenTheyShould(t *testing.T) {
	need(t, "promtool")
	run(t, repository, "promtool", "check", "rules", "--lint-fatal", "deploy/alerts.yaml")
	run(t, "testdata", "promtool", "test", "rules", "alerts_test.yaml")
}
