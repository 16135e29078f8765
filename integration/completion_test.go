package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
)

// What cobra tells a shell to do beside offering the words.
const (
	offerFiles       = ":0"
	offerNoFiles     = ":4"
	offerDirectories = ":16"
)

// complete returns the words that a shell is told to offer at the end of a line, and then the directive.
func (c *cluster) complete(line string) []string {
	c.t.Helper()
	out := c.run(append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)
	if out.code != 0 || !strings.HasPrefix(out.stderr, "Completion ended") {
		c.t.Errorf("completing %q: exit %d\n%s", line, out.code, out.stderr)
	}
	return strings.Fields(out.stdout)
}

func TestCompletionOffersWhatTheClusterHas(t *testing.T) {
	t.Parallel()
	c := startSecure(t, 1)
	c.declare("db-1", "web-1", "web-2")
	c.berth("place", "shop", "--replicas", "2")
	must(c.api.PutTeam(c.ctx, api.Team{Name: "ml"}))(t)
	viewer := filepath.Join(t.TempDir(), "viewer")
	c.berth("token", "create", "ci", "--role", "viewer", "--out", viewer)
	for line, want := range map[string]string{
		"get ":                             "hosts placements teams workloads",
		"get hosts web-1 ":                 "db-1 web-2",
		"get placements --host w":          "web-1 web-2",
		"events --workload ":               "shop",
		"describe host db-1 ":              "",
		"delete workload ":                 "shop",
		"drain d":                          "db-1",
		"scale shop ":                      "",
		"move ":                            "1 2",
		"move s":                           "shop/0 shop/1",
		"move 1 --to=d":                    "db-1",
		"wait ":                            "shop",
		"rollout status ":                  "",
		"rollout re":                       "resume restart",
		"report ":                          "done failed ready stopped unready",
		"report ready 1 ":                  "2",
		"report stopped ":                  "",
		"place --order ":                   "start-first stop-first",
		"place --when-full ":               "hold preempt wait",
		"place --team ":                    "ml",
		"get workloads --team ":            "ml",
		"delete team ":                     "ml",
		"describe t":                       "team",
		"token create x --team m":          "ml",
		"token create x --role o":          "operator orchestrator",
		"peer remove ":                     "s1",
		"token revoke c":                   "ci",
		"token create x --role a":          "admin agent",
		"status -o ":                       "json wide yaml",
		"convert -o ":                      "json yaml",
		"dev --log-format ":                "json text",
		"place --host ":                    "",
		"why --token-file " + viewer + " ": "shop",
		"token revoke --token-file " + viewer + " ": "",
	} {
		if got := c.complete(line); !slices.Equal(got, append(strings.Fields(want), offerNoFiles)) {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
	for line, want := range map[string]string{"apply -f ": offerFiles, "snapshot save ": offerFiles, "server --data-dir ": offerDirectories} {
		if got := c.complete(line); !slices.Equal(got, []string{want}) {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}

	t.Run("a long list is cut, and still has its last name", func(t *testing.T) {
		var many api.Apply
		for i := range 600 {
			many.Hosts = append(many.Hosts, api.Host{Name: fmt.Sprintf("rack-%03d", i)})
		}
		must(c.api.Apply(c.ctx, many))(t)
		if got := c.complete("cordon r"); len(got) != 501 || got[499] != "rack-599" {
			t.Errorf("got %d words: %q", len(got), got)
		}
	})

	t.Run("in bash", func(t *testing.T) {
		bash, err := exec.LookPath("bash")
		if err != nil {
			t.Skip(err)
		}
		// The one function that the script needs of the bash-completion package is written out.
		cmd := exec.Command(bash, "-c", `_get_comp_words_by_ref() { words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[COMP_CWORD]}; }
			eval "$(berth completion bash)"
			COMP_WORDS=(berth cordon d) COMP_CWORD=2
			__start_berth
			echo "${COMPREPLY[@]}"`)
		cmd.Env = c.Command(c.ctx).Env
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"))
		if got := string(must(cmd.Output())(t)); got != "db-1\n" {
			t.Errorf("bash offers %q", got)
		}
	})

	t.Run("with no answer", func(t *testing.T) {
		c.Servers[0].Signal(syscall.SIGSTOP)
		for _, line := range []string{"why ", "why --server " + must(localcluster.FreeAddress())(t) + " "} {
			began := time.Now()
			if got := c.complete(line); len(got) != 1 || time.Since(began) > 8*time.Second {
				t.Errorf("%q completes to %q, after %s", line, got, time.Since(began))
			}
		}
	})
}
