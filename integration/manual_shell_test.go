package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
)

const manualPageLimit = 3 * time.Minute

// manualShell is the one bash in which a page's commands run, so that its variables and jobs carry on.
type manualShell struct {
	t *testing.T
	// dir is the reader's folder. Scripts and their output go in scratch, where no command meets them.
	dir, scratch string
	input        io.Writer
	statuses     *bufio.Scanner
	scripts      int
	// loopback has the address that stands in for each of the page's.
	loopback map[string]string
}

func startManualShell(t *testing.T) *manualShell {
	for _, tool := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("the manual's examples need %s", tool)
		}
	}
	s := &manualShell{t: t, dir: t.TempDir(), scratch: t.TempDir(), loopback: map[string]string{}}
	// The test's own context ends before the clean-up, in which the shell must still stop its jobs.
	ctx, cancel := context.WithTimeout(context.Background(), manualPageLimit)
	bash := exec.CommandContext(ctx, "bash")
	bash.Dir, bash.SysProcAttr = s.dir, &syscall.SysProcAttr{Setpgid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGTERM) }
	bash.Env = append(localcluster.CleanEnvironment(),
		"PATH="+filepath.Dir(binary)+string(filepath.ListSeparator)+os.Getenv("PATH")+":/usr/sbin",
		"BERTH_SERVER="+s.toLoopback(api.DefaultAddress),
		"BERTH_STATE_DIR="+filepath.Join(s.scratch, "agents"),
		"REPOSITORY="+must(filepath.Abs(repositoryRoot))(t),
		"no_proxy=127.0.0.1")
	input := must(bash.StdinPipe())(t)
	s.input, s.statuses = input, bufio.NewScanner(must(bash.StdoutPipe())(t))
	check(t, bash.Start())
	t.Cleanup(func() {
		defer cancel()
		input.Close()
		_ = bash.Wait() // it ends by killing its own process group
		s.checkLogs()
	})
	check(t, s.succeed(string(must(os.ReadFile("testdata/manual.sh"))(t))))
	return s
}

var (
	addressInPage = regexp.MustCompile(`[\w.-]+:\d{4,5}\b`)
	// serverOnDefaultPort is a server or 'berth dev' that is started with no flags.
	serverOnDefaultPort = regexp.MustCompile(`(?m)\bberth (server|dev)( *$| +[&#>2])`)
	// digAddress is how dig is told of a server.
	digAddress = regexp.MustCompile(`@([\w.-]+) -p (\d+)`)
	// strayAddress is one that toLoopback has not replaced.
	strayAddress = regexp.MustCompile(`://\S+|\bcurl .*|:7420\b`)
	tokenSecret  = regexp.MustCompile(`berth_[A-Z2-7]{20}`)
)

func (s *manualShell) toLoopback(text string) string {
	text = serverOnDefaultPort.ReplaceAllString(text, "berth $1 --listen "+api.DefaultAddress+"$2")
	return digAddress.ReplaceAllStringFunc(addressInPage.ReplaceAllStringFunc(text, s.standIn), func(flags string) string {
		return "@" + strings.Replace(s.standIn(digAddress.ReplaceAllString(flags, "$1:$2")), ":", " -p ", 1)
	})
}

func (s *manualShell) standIn(address string) string {
	if s.loopback[address] == "" {
		s.loopback[address] = must(localcluster.FreeAddress())(s.t)
	}
	return s.loopback[address]
}

// run returns a script's exit status, and both its outputs with the page's addresses put back.
func (s *manualShell) run(script string) (output string, status int, err error) {
	script = s.toLoopback(script)
	for _, target := range strayAddress.FindAllString(strings.ReplaceAll(script, "\\\n", ""), -1) {
		if !strings.Contains(target, "127.0.0.1:") {
			return "", 0, fmt.Errorf("%q could reach something other than this test's servers; write it as HOST:PORT", target)
		}
	}
	s.scripts++
	file := filepath.Join(s.scratch, strconv.Itoa(s.scripts))
	check(s.t, os.WriteFile(file, []byte(script), 0o600))
	// The subshell hands the last script's status on, for 'echo $?'.
	fmt.Fprintf(s.input, "(exit $last); . '%s' >'%[1]s.log' 2>&1 </dev/null; last=$?; echo $last\n", file)
	alive := s.statuses.Scan()
	written, _ := os.ReadFile(file + ".log") // there is none if the shell had already ended
	output = string(written)
	for inPage, standIn := range s.loopback {
		output = strings.ReplaceAll(output, standIn, inPage)
	}
	if !alive {
		return "", 0, fmt.Errorf("a command failed or hung in:\n%s\nwhich printed:\n%s", script, output)
	}
	status, err = strconv.Atoi(s.statuses.Text())
	return output, status, err
}

// succeed ends the shell at the first command that fails.
func (s *manualShell) succeed(script string) error {
	_, _, err := s.run("set -e -o pipefail\n" + script + "set +e\n")
	return err
}

func (s *manualShell) writeFile(name, text string) {
	path := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(s.t, os.WriteFile(path, []byte(text), 0o600))
}

func (s *manualShell) checkLogs() {
	for _, dir := range []string{s.dir, s.scratch} {
		for _, path := range must(filepath.Glob(filepath.Join(dir, "*.log")))(s.t) {
			log := string(must(os.ReadFile(path))(s.t))
			if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") || tokenSecret.MatchString(log) {
				s.t.Errorf("a process raced, panicked or showed a token:\n%s", log)
			} else if s.t.Failed() && dir == s.dir {
				s.t.Logf("the end of %s:\n%s", filepath.Base(path), log[max(0, len(log)-1000):])
			}
		}
	}
}
