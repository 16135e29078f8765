package server

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/state"
)

func (c *Config) checkTLS() error {
	some, all := c.TLSCA+c.TLSCert+c.TLSKey != "", c.TLSCA != "" && c.TLSCert != "" && c.TLSKey != ""
	switch {
	case some && !all:
		return errors.New("--tls-ca, --tls-cert and --tls-key go together; give all three")
	case all && c.Insecure:
		return errors.New("--insecure is for a server without TLS; leave out either it or the certificates")
	case !all && c.TLSPeerName+c.FirstTokenHash != "":
		return errors.New("--first-token-hash and --tls-peer-name need TLS; give --tls-ca, --tls-cert and --tls-key")
	}
	return nil
}

// access decides whom a server at an address lets in. With TLS, every caller needs a token.
func (c *Config) access(address net.Addr) (access httpapi.Access, err error) {
	access.CallerRate = c.CallerRate
	switch tcp, _ := address.(*net.TCPAddr); {
	case c.TLSCert != "":
		if access.FirstToken, err = c.firstToken(); err != nil {
			return access, err
		}
		if access.Identity, err = pki.Load(pki.Files{CA: c.TLSCA, Cert: c.TLSCert, Key: c.TLSKey, PeerName: c.TLSPeerName}); err != nil {
			return access, fmt.Errorf("load the certificates: %w", err)
		}
	case tcp != nil && tcp.IP.IsLoopback():
		access.LocalAddresses = append(slices.Collect(maps.Values(c.Peers)), c.Listen, c.Advertise)
	case !c.Insecure:
		return access, fmt.Errorf("%s is not a loopback address, so this server needs TLS and tokens; 'berth init' sets them up. "+
			"To let anyone who can reach it change anything, give --insecure", address)
	}
	return access, nil
}

func (c *Config) firstToken() (*state.SecretHash, error) {
	if c.FirstTokenHash == "" {
		return nil, nil //nolint:nilnil // A server's certificate can create the first token instead.
	}
	hash, err := secret.ParseHash(c.FirstTokenHash)
	if err != nil {
		return nil, fmt.Errorf("--first-token-hash %w", err)
	}
	return new(state.SecretHash(hash)), nil
}
