// Package setup writes what a cluster needs to run with TLS and tokens: a CA, a folder for each
// server, and the first admin token.
package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// The files that are written. The first four lie at the top, and the rest in each server's folder,
// beside a copy of CAFile.
const (
	CAFile         = "ca.crt"
	CAKeyFile      = "ca.key"
	AdminTokenFile = "admin.token"
	AdminEnvFile   = "admin.env"
	ConfigFile     = "server.yaml"
	CertFile       = "server.crt"
	KeyFile        = "server.key"
)

// Plan says which servers to write folders for.
type Plan struct {
	Dir string
	// Peers maps each server's name to its address.
	Peers map[string]string
	// Join holds addresses of members of a cluster that was set up in Dir. The Peers then join it.
	Join []string
	// Names are more DNS names and IP addresses by which callers reach the servers.
	Names []string
}

// Servers returns the servers' names, in order.
func (p *Plan) Servers() []string { return slices.Sorted(maps.Keys(p.Peers)) }

// Write writes every file or none, and replaces nothing.
func (p *Plan) Write() error {
	if err := p.check(); err != nil {
		return err
	}
	if len(p.Join) > 0 {
		authority, err := readAuthority(p.Dir)
		if err != nil {
			return err
		}
		return p.writeWith(authority, "")
	}
	if _, err := os.Lstat(filepath.Join(p.Dir, CAFile)); err == nil {
		return fmt.Errorf("%s is set up already; add a server with --join, renew the certificates with --renew, or choose another --dir", p.Dir)
	}
	authority, err := pki.NewAuthority()
	if err != nil {
		return err
	}
	environment, err := p.adminEnvironment()
	if err != nil {
		return err
	}
	token := secret.New()
	return p.writeWith(authority, fmt.Sprintf("%x", secret.Hash(token)),
		file{CAFile, authority.Cert, public}, file{CAKeyFile, authority.Key, private},
		file{AdminTokenFile, []byte(token + "\n"), private}, file{AdminEnvFile, environment, private})
}

var dnsName = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)

const (
	maxNames      = 64
	maxNameLength = 253
)

func checkCertificateName(name string) error {
	if net.ParseIP(name) == nil && (len(name) > maxNameLength || !dnsName.MatchString(name)) {
		return fmt.Errorf("%.256q is neither a DNS name nor an IP address", name)
	}
	return nil
}

func (p *Plan) check() error {
	if len(p.Peers) == 0 {
		return errors.New("--peers is needed, as in --peers s1=10.0.0.1:7420,s2=10.0.0.2:7420,s3=10.0.0.3:7420")
	}
	if err := cluster.CheckPeers(p.Peers); err != nil {
		return fmt.Errorf("--peers: %w", err)
	}
	for _, name := range p.Servers() {
		if cluster.IsWildcard(p.Peers[name]) {
			return fmt.Errorf("--peers: the other servers cannot reach %s at %s; give its own name or IP address", name, p.Peers[name])
		}
		if err := checkCertificateName(hostOf(p.Peers[name])); err != nil {
			return fmt.Errorf("--peers: %w", err)
		}
	}
	for _, address := range p.Join {
		if err := cluster.CheckAddress(address); err != nil {
			return fmt.Errorf("--join: %w", err)
		}
	}
	if len(p.Names) > maxNames {
		return fmt.Errorf("--tls-name: the limit is %d names", maxNames)
	}
	for _, name := range p.Names {
		if err := checkCertificateName(name); err != nil {
			return fmt.Errorf("--tls-name: %w", err)
		}
	}
	return nil
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return strings.TrimSuffix(host, ".")
}

func isLoopback(address string) bool {
	ip, _ := netip.ParseAddr(hostOf(address))
	return ip.IsLoopback() || hostOf(address) == "localhost"
}

func (p *Plan) writeWith(authority *pki.Authority, firstTokenHash string, files ...file) error {
	for _, name := range p.Servers() {
		names := append([]string{pki.DefaultPeerName, hostOf(p.Peers[name]), "localhost", "127.0.0.1", "::1"}, p.Names...)
		pair, err := authority.Issue(name, slices.Compact(slices.Sorted(slices.Values(names))))
		if err != nil {
			return err
		}
		config, err := p.serverConfig(name, firstTokenHash)
		if err != nil {
			return err
		}
		files = append(files, file{name, nil, folder},
			file{filepath.Join(name, ConfigFile), config, private}, file{filepath.Join(name, CAFile), authority.Cert, public},
			file{filepath.Join(name, CertFile), pair.Cert, public}, file{filepath.Join(name, KeyFile), pair.Key, private})
	}
	return createAll(p.Dir, files)
}

func readAuthority(dir string) (*pki.Authority, error) {
	authority, err := pki.ReadAuthority(filepath.Join(dir, CAFile), filepath.Join(dir, CAKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; give --dir the folder that 'berth init' wrote", err)
	}
	return authority, err
}

// Renew replaces the certificate in each server's folder, and returns the files that it replaced.
func Renew(dir string) (paths []string, err error) {
	authority, err := readAuthority(dir)
	if err != nil {
		return nil, err
	}
	found, _ := fs.Glob(os.DirFS(dir), "*/"+CertFile) // the pattern is well formed
	if len(found) == 0 {
		return nil, fmt.Errorf("%s holds no server's folder; copy each server's %s back into one", dir, CertFile)
	}
	renewed := make([][]byte, len(found))
	for i, name := range found {
		paths = append(paths, filepath.Join(dir, name))
		if renewed[i], err = authority.Renew(paths[i]); err != nil {
			return nil, err
		}
	}
	for i, path := range paths {
		if err := renameio.WriteFile(path, renewed[i], public); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
