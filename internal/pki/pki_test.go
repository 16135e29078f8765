package pki

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, dir string, ca []byte, pair Pair) Files {
	t.Helper()
	files := Files{CA: filepath.Join(dir, "ca.crt"), Cert: filepath.Join(dir, "server.crt"), Key: filepath.Join(dir, "server.key")}
	if err := cmp.Or(os.WriteFile(files.CA, ca, 0o600), os.WriteFile(files.Cert, pair.Cert, 0o600), os.WriteFile(files.Key, pair.Key, 0o600)); err != nil {
		t.Fatal(err)
	}
	return files
}

func issue(a *Authority, names ...string) Pair { return must(a.Issue("test", names)) }

// issueWith signs a certificate that Issue never would.
func issueWith(a *Authority, change func(*x509.Certificate)) Pair {
	key, keyText, _ := newKey()
	template := &x509.Certificate{DNSNames: []string{DefaultPeerName}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	change(template)
	return Pair{must(a.sign(template, key.Public())), keyText}
}

// connect shakes hands over loopback, and returns what the server made of the caller.
func connect(t *testing.T, server, caller *tls.Config) (tls.ConnectionState, error) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	calling := tls.Client(must(net.Dial("tcp", listener.Addr().String())), caller)
	serving := tls.Server(must(listener.Accept()), server)
	defer calling.Close()
	defer serving.Close()
	called := make(chan error, 1)
	go func() { called <- calling.Handshake() }()
	served := serving.Handshake()
	return serving.ConnectionState(), cmp.Or(<-called, served)
}

func TestOnlyTheExactPeerNameFromTheCAMakesAPeer(t *testing.T) {
	shared, other := must(NewAuthority()), must(NewAuthority())
	id := must(Load(write(t, t.TempDir(), shared.Cert, issue(shared, DefaultPeerName))))
	for name, c := range map[string]struct {
		pair   Pair
		isPeer bool
	}{
		"a peer":                       {issue(shared, DefaultPeerName), true},
		"another holder of the CA":     {issue(shared, "wiki.example.com"), false},
		"a wildcard over the name":     {issue(shared, "*.berth.internal"), false},
		"the name, but as the subject": {must(shared.Issue(DefaultPeerName, nil)), false},
		"the name from another CA":     {issue(other, DefaultPeerName), false},
	} {
		certificate := must(tls.X509KeyPair(c.pair.Cert, c.pair.Key))
		caller := id.Dialling().Clone()
		caller.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
		if state, err := connect(t, id.Listening(), caller); id.IsPeer(&state) != c.isPeer {
			t.Errorf("%s, calling: taken for a peer: %t (%v)", name, !c.isPeer, err)
		}
		if _, err := connect(t, &tls.Config{Certificates: []tls.Certificate{certificate}}, id.Dialling()); (err == nil) != c.isPeer {
			t.Errorf("%s, called: %v", name, err)
		}
	}
}

func TestUnfitFilesAreRefusedWithTheReason(t *testing.T) {
	a := must(NewAuthority())
	good := issue(a, DefaultPeerName)
	for want, pair := range map[string]Pair{
		"lacks the DNS name":             issue(a, "s1"),
		"ca.crt does not vouch":          issue(must(NewAuthority()), DefaultPeerName),
		"does not match":                 {good.Cert, a.Key},
		"holds no certificate":           {good.Key, good.Key},
		"damaged or cut short":           {slices.Concat(good.Cert, a.Cert[:200]), good.Key},
		"passphrase":                     {good.Cert, bytes.ReplaceAll(good.Key, []byte("PRIVATE"), []byte("ENCRYPTED PRIVATE"))},
		"valid only from":                issueWith(a, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }),
		"both serverAuth and clientAuth": issueWith(a, func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }),
	} {
		if _, err := Load(write(t, t.TempDir(), a.Cert, pair)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	pasted := func(text []byte) []byte {
		return append([]byte("\ufeff  "), bytes.ReplaceAll(text, []byte("\n"), []byte(" \r\n  "))...)
	}
	both := pasted(slices.Concat(good.Key, good.Cert))
	if _, err := Load(write(t, t.TempDir(), pasted(a.Cert), Pair{both, both})); err != nil {
		t.Errorf("indented, with a byte-order mark and CRLF: %v", err)
	}
}

func TestReloadTakesUpOnlyFilesThatFit(t *testing.T) {
	dir, old, next := t.TempDir(), must(NewAuthority()), must(NewAuthority())
	first, second := issue(old, DefaultPeerName), issue(next, DefaultPeerName)
	id := must(Load(write(t, dir, old.Cert, first)))
	listening := id.Listening()
	for _, step := range []struct {
		ca      []byte
		pair    Pair
		changed bool
		serves  *Authority
	}{
		{old.Cert, first, false, old},
		{slices.Concat(old.Cert, next.Cert), Pair{second.Cert, first.Key}, false, old},
		{slices.Concat(old.Cert, next.Cert), second, true, next},
	} {
		write(t, dir, step.ca, step.pair)
		if changed, err := id.Reload(); changed != step.changed {
			t.Fatalf("changed: %t (%v)", changed, err)
		}
		if _, err := connect(t, listening, &tls.Config{RootCAs: must(parseRoots(step.serves.Cert)), ServerName: DefaultPeerName}); err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzParseCertificates(f *testing.F) {
	a := must(NewAuthority())
	f.Add(slices.Concat(a.Cert, a.Key, a.Cert))
	f.Fuzz(func(t *testing.T, text []byte) {
		if certificates, err := parseCertificates(text); err == nil && len(certificates) == 0 {
			t.Error("a file without a certificate was accepted")
		}
	})
}
