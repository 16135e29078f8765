// Package clitest runs commands against canned answers, for tests that need no cluster.
package clitest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/berth/berth/internal/cli"
)

// Answers maps a request, such as "GET /v1/hosts", to its JSON answer. An answer may start with an HTTP
// status and a space. Any other request gets the 404 that a server gives for a route that it lacks.
type Answers map[string]string

// Result is what a command did.
type Result struct {
	Stdout, Stderr string
	Code           int
	// Requests has each request once, as "METHOD /path?query body".
	Requests []string
}

// Run runs a command line, which is split at spaces, against a server on loopback.
func Run(t *testing.T, answers Answers, stdin, line string) Result {
	t.Helper()
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the test that looks at it
		request := strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL.RequestURI(), body))
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(requests, request) { // the client asks again when an answer is slow
			requests = append(requests, request)
		}
		answers.write(w, r)
	}))
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "BERTH_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("BERTH_SERVER", server.URL)
	var stdout, stderr strings.Builder
	code := cli.Main(strings.Fields(line), strings.NewReader(stdin), &stdout, &stderr)
	server.Close()
	return Result{stdout.String(), stderr.String(), code, requests}
}

func (a Answers) write(w http.ResponseWriter, r *http.Request) {
	answer := cmp.Or(a[r.Method+" "+r.URL.Path], fmt.Sprintf(`404 {"code":"not-found","detail":"there is no route \"%s\""}`, r.URL.EscapedPath()))
	first, rest, _ := strings.Cut(answer, " ")
	if status, err := strconv.Atoi(first); err == nil {
		w.WriteHeader(status)
		answer = rest
	}
	fmt.Fprintln(w, answer)
}

// Case is a command line, and what it must do.
type Case struct {
	Line, Stdin string
	Code        int
	// Stdout and Stderr must be part of that output. An empty one means that there must be none.
	Stdout, Stderr string
	// Request, if set, must be among those sent.
	Request string
}

// Check runs each case against the same answers.
func Check(t *testing.T, answers Answers, cases ...Case) {
	t.Helper()
	has := func(output, part string) bool { return strings.Contains(output, part) && (part != "" || output == "") }
	for _, c := range cases {
		got := Run(t, answers, c.Stdin, c.Line)
		sent := c.Request == "" || slices.Contains(got.Requests, c.Request)
		if got.Code != c.Code || !has(got.Stdout, c.Stdout) || !has(got.Stderr, c.Stderr) || !sent {
			t.Errorf("want %+v\nexit: %d\nstdout: %s\nstderr: %s\nrequests: %q", c, got.Code, got.Stdout, got.Stderr, got.Requests)
		}
	}
}
