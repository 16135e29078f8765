//go:build packaging

package packaging

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/pki"
)

// machines stands a folder in for each server's file system, and a port on loopback for its address.
type machines struct {
	*localcluster.Cluster
	t         *testing.T
	addresses map[string]string
}

// initMachines runs 'berth init' for some servers.
func initMachines(t *testing.T, program string, names ...string) *machines {
	m := &machines{&localcluster.Cluster{Binary: program, Dir: t.TempDir()}, t, map[string]string{}}
	closeAfter(t, m.Cluster)
	var peers []string
	for _, name := range names {
		m.addresses[name] = must(localcluster.FreeAddress())
		peers = append(peers, name+"="+m.addresses[name])
	}
	run(t, m.Dir, program, "init", "--peers", strings.Join(peers, ","))
	return m
}

// mount copies a folder to a path on a machine.
func (m *machines) mount(machine, folder, at string) {
	check(m.t, os.CopyFS(filepath.Join(m.Dir, machine, at), os.DirFS(filepath.Join(m.Dir, folder))))
}

// on moves the absolute paths in some arguments to a machine.
func (m *machines) on(machine string, args []string) (moved []string) {
	for _, arg := range args {
		if filepath.IsAbs(arg) {
			arg = filepath.Join(m.Dir, machine, arg)
		}
		moved = append(moved, arg)
	}
	return moved
}

func (m *machines) start(machine string, args []string) {
	p := m.AddServer(machine, m.addresses[machine])
	p.Args = m.on(machine, args)
	check(m.t, p.Start())
}

// probe waits for every server to answer a path, asked without a token.
func (m *machines) probe(path string) {
	m.t.Helper()
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: must(pki.ReadRoots(filepath.Join(m.Dir, "berth-cluster/ca.crt")))}, DisableKeepAlives: true}
	for _, address := range m.addresses {
		check(m.t, localcluster.Await(m.t.Context(), func() error {
			response, err := (&http.Client{Transport: transport}).Get("https://" + address + path)
			if err == nil && (response.Body.Close() != nil || response.StatusCode != http.StatusOK) {
				err = fmt.Errorf("%s%s: %s", address, path, response.Status)
			}
			return err
		}))
	}
}

// asAdmin runs a shell command with the admin's variables, in which $0 is berth.
func (m *machines) asAdmin(script string) string {
	m.t.Helper()
	return run(m.t, m.Dir, "timeout", "60", "sh", "-ec", ". berth-cluster/admin.env; "+script, m.Binary)
}

// wantDataIn wants a working cluster whose data is where the file keeps it, and not beside the settings.
func (m *machines) wantDataIn(volume string) {
	m.t.Helper()
	m.probe("/readyz")
	for machine := range m.addresses {
		wantText(m.t, run(m.t, filepath.Join(m.Dir, machine, volume), "find", "."), "raft.db")
	}
	wantText(m.t, m.asAdmin(`"$0" token list`), "admin")
}
