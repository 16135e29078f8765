package localcluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// Security is what the servers and callers of a cluster with TLS and tokens need. The servers share
// one certificate. A nil Security stands for a cluster without either.
type Security struct {
	pki.Files
	Authority  *pki.Authority
	AdminToken string
	// TLS trusts the cluster's CA, and has no certificate of its own. PeerTLS calls as a server does.
	TLS, PeerTLS *tls.Config

	adminTokenFile string
}

// NewSecurity writes a CA, a certificate and an admin token to a directory.
func NewSecurity(dir string) (*Security, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	s := &Security{Files: pki.Files{CA: in("ca.crt"), Cert: in("server.crt"), Key: in("server.key")}, AdminToken: secret.New(), adminTokenFile: in("admin.token")}
	var err error
	if s.Authority, err = pki.NewAuthority(); err != nil {
		return nil, err
	}
	pair, err := s.Authority.Issue("server", []string{pki.DefaultPeerName, "127.0.0.1"})
	for path, content := range map[string][]byte{s.CA: s.Authority.Cert, s.Cert: pair.Cert, s.Key: pair.Key, s.adminTokenFile: []byte(s.AdminToken)} {
		err = cmp.Or(err, os.WriteFile(path, content, 0o600))
	}
	if err != nil {
		return nil, err
	}
	identity, err := pki.Load(s.Files)
	if err != nil {
		return nil, err
	}
	s.PeerTLS = identity.Dialling()
	s.TLS = &tls.Config{RootCAs: s.PeerTLS.RootCAs}
	return s, nil
}

// NewSecure is New for a cluster with TLS and tokens. Its clients and commands have the admin token,
// and so have its agents, unless they are given another.
func NewSecure(binary, dir string, servers int, flags ...string) (*Cluster, error) {
	security, err := NewSecurity(dir)
	if err != nil {
		return nil, err
	}
	return layOut(&Cluster{Binary: binary, Dir: dir, Security: security}, servers, flags)
}

// Config returns what a client needs to reach some servers as an admin.
func (s *Security) Config(addresses ...string) client.Config {
	if s == nil {
		return client.Config{Servers: addresses}
	}
	return client.Config{Servers: addresses, Token: s.AdminToken, TLS: s.TLS}
}

func (s *Security) serverFlags() []string {
	if s == nil {
		return nil
	}
	return []string{"--tls-ca", s.CA, "--tls-cert", s.Cert, "--tls-key", s.Key, "--first-token-hash", fmt.Sprintf("%x", secret.Hash(s.AdminToken))}
}

func (s *Security) environment() []string {
	if s == nil {
		return CleanEnvironment()
	}
	return append(CleanEnvironment(), "BERTH_CA_FILE="+s.CA, "BERTH_TOKEN_FILE="+s.adminTokenFile)
}

// AgentToken creates a token that is bound to a host, and returns the flags that give it to an Agent.
// A cluster without tokens needs no flags.
func (c *Cluster) AgentToken(ctx context.Context, host string) (flags []string, err error) {
	if c.Security == nil {
		return nil, nil
	}
	admin := c.Client()
	defer admin.Close()
	result, err := admin.CreateToken(ctx, api.NewToken{Name: host, Role: api.TokenAgent, Host: host})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(c.Dir, host+".token")
	return []string{"--token-file", path}, os.WriteFile(path, []byte(result.Secret), 0o600)
}
