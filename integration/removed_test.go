package integration

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// issueCertificate returns a server's certificate with a common name, as flags and as a caller would use it.
func (c *cluster) issueCertificate(name string) (flags []string, dialling *tls.Config) {
	dir, pair := c.t.TempDir(), must(c.Security.Authority.Issue(name, []string{pki.DefaultPeerName, "127.0.0.1"}))(c.t)
	files := pki.Files{CA: c.Security.CA, Cert: filepath.Join(dir, "crt"), Key: filepath.Join(dir, "key")}
	check(c.t, errors.Join(os.WriteFile(files.Cert, pair.Cert, 0o600), os.WriteFile(files.Key, pair.Key, 0o600)))
	return []string{"--tls-cert", files.Cert, "--tls-key", files.Key}, must(pki.Load(files))(c.t).Dialling()
}

// callAs makes one request with a certificate. The caller closes the body.
func (c *cluster) callAs(certificate *tls.Config, to *localcluster.Process, path string, header http.Header) *http.Response {
	request := must(http.NewRequestWithContext(c.ctx, http.MethodGet, "https://"+to.Address+path, nil))(c.t)
	maps.Copy(request.Header, header)
	response, err := (&http.Transport{TLSClientConfig: certificate, IdleConnTimeout: time.Second}).RoundTrip(request)
	check(c.t, err)
	return response
}

func (c *cluster) awaitStatusAs(want int, certificate *tls.Config, to *localcluster.Process, path string, header http.Header) {
	c.t.Helper()
	c.await(func() error {
		response := c.callAs(certificate, to, path, header)
		if response.Body.Close(); response.StatusCode != want {
			return fmt.Errorf("%s answers %s with %s, not %d", to.Name, path, response.Status, want)
		}
		return nil
	})
}

func TestARemovedServersCertificateIsRefusedUntilItsNameIsReadmitted(t *testing.T) {
	t.Parallel()
	c := adopt(t, must(localcluster.NewSecure(binary, t.TempDir(), 4))(t))
	for _, s := range c.Servers {
		own, _ := c.issueCertificate(s.Name)
		s.Args = append(s.Args, own...)
	}
	c.startAll()
	s1, s2, s3, s4 := c.Servers[0], c.Servers[1], c.Servers[2], c.Servers[3]
	c.awaitVoters(c.Servers...)
	removedFlags, removed := c.issueCertificate("s4")
	asAdmin := http.Header{"Authorization": {"Bearer " + secret.Certificate}}
	c.awaitStatusAs(http.StatusOK, removed, s1, "/v1/tokens", asAdmin)
	cluster := must(c.api.Status(c.ctx))(t).Cluster
	raft := c.openRaftAs(removed, s1, cluster)

	wantText(t, c.berth("peer", "remove", "s4"), "readmits them: s4")
	c.wantStopped(s4, "was removed from its cluster")
	defer time.AfterFunc(time.Minute, func() { t.Error("the Raft connection stayed open"); raft.Close() }).Stop()
	_, _ = io.Copy(io.Discard, raft) // until the server hangs up
	for _, s := range c.Servers[:3] {
		c.awaitStatusAs(http.StatusForbidden, removed, s, "/v1/tokens", asAdmin)
		c.awaitStatusAs(http.StatusForbidden, removed, s, "/internal/raft", nil)
		c.awaitStatusAs(http.StatusMisdirectedRequest, removed, s, "/v1/hosts", http.Header{"Berth-Forwarded": {cluster}, "Authorization": {"Bearer " + c.Security.AdminToken}})
	}

	impostor := c.startNewServer("s5", append(removedFlags, "--join", s1.Address)...)
	c.awaitLog(impostor, "has the certificate of s4")
	impostor.Kill()
	successor := c.startNewServer("s4", append(removedFlags, "--join", s1.Address, "--data-dir", t.TempDir())...)
	c.awaitLog(successor, "to readmit that name")

	// s3 misses the readmission, and wakes to find the readmitted server leading.
	s3.Signal(syscall.SIGSTOP)
	awake := must(client.New(c.Security.Config(s1.Address, s2.Address)))(t)
	defer awake.Close()
	c.await(func() error { _, err := awake.AddPeer(c.ctx, "s4", successor.Address); return err })
	c.await(func() error { _, err := awake.TransferLeadership(c.ctx, "s4"); return err })
	s3.Signal(syscall.SIGCONT)
	c.awaitVoters(s1, s2, s3, successor)
	c.awaitStatusAs(http.StatusOK, removed, s3, "/v1/tokens", asAdmin)
	if barred := must(c.api.Status(c.ctx))(t).Barred; len(barred) > 0 {
		t.Errorf("%v are still barred", barred)
	}
}

// openRaftAs returns a Raft connection to a server, on which nothing is sent.
func (c *cluster) openRaftAs(certificate *tls.Config, to *localcluster.Process, cluster string) io.ReadCloser {
	probe := c.callAs(certificate, to, "/internal/probe", nil)
	defer probe.Body.Close()
	var report struct{ Member string }
	check(c.t, json.NewDecoder(probe.Body).Decode(&report))
	upgraded := c.callAs(certificate, to, "/internal/raft", http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"berth-raft/1"}, "Berth-Cluster": {cluster}, "Berth-Member": {report.Member},
	})
	c.t.Cleanup(func() { upgraded.Body.Close() })
	if upgraded.StatusCode != http.StatusSwitchingProtocols {
		c.t.Fatalf("the upgrade got %s", upgraded.Status)
	}
	return upgraded.Body
}

func TestAServerThatIsRemovedWhileItJoinsCannotReadmitItself(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	s1 := c.Servers[0]
	// It is added while it can reach no member, as if the answer to its own request had been lost.
	joiner := c.startNewServer("s2", "--join", must(localcluster.FreeAddress())(t))
	c.await(func() error { _, err := c.api.AddPeer(c.ctx, "s2", joiner.Address); return err })
	must(c.api.RemovePeer(c.ctx, "s2"))(t)
	if _, err := c.api.AddPeer(c.ctx, "s2", joiner.Address); !errors.Is(err, api.CodePeerUnfit) || !strings.Contains(err.Error(), "was removed") {
		t.Errorf("adding its old self again: %v", err)
	}
	joiner.Kill()
	s1.Kill()
	check(t, s1.Start())
	joiner.Args[slices.Index(joiner.Args, "--join")+1] = s1.Address
	check(t, joiner.Start())
	c.wantStopped(joiner, "was removed from its cluster", "while it joined")
	if peers := must(s1.Status(c.ctx))(t).Peers; len(peers) != 1 {
		t.Errorf("the members are %+v", peers)
	}
}
