// Package credentials carries a command's requests with its token and the CAs that it trusts. It
// reads their files again when a server turns it away, so a running agent takes up new ones.
package credentials

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
	"github.com/berth/berth/internal/textfile"
)

const connectTimeout = 5 * time.Second

// Source says where the credentials are. Any part may be left out.
type Source struct {
	CAFile string
	// Token is used if there is no TokenFile.
	TokenFile, Token string
	// Server, if set, is a server's certificate, and takes the place of all the rest.
	Server *pki.Files
}

// Transport is an http.RoundTripper.
type Transport struct {
	source  Source
	current atomic.Pointer[loaded]
}

type loaded struct {
	token     string
	transport *http.Transport
}

// Load reads the credentials.
func Load(source Source) (*Transport, error) {
	t := &Transport{source: source}
	token, err := source.readToken()
	if err != nil {
		return nil, err
	}
	transport, err := source.newTransport()
	if err != nil {
		return nil, err
	}
	t.current.Store(&loaded{token, transport})
	return t, nil
}

func (s *Source) readToken() (string, error) {
	switch {
	case s.Server != nil:
		return secret.Certificate, nil
	case s.TokenFile == "":
		return s.Token, nil
	}
	text, err := textfile.Read(s.TokenFile)
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	token, err := secret.Parse(string(text))
	if err != nil {
		return "", fmt.Errorf("%s must hold one token and nothing else: %w", s.TokenFile, err)
	}
	return token, nil
}

func (s *Source) newTransport() (*http.Transport, error) {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	switch {
	case s.Server != nil:
		identity, err := pki.Load(*s.Server)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = identity.Dialling()
	case s.CAFile != "":
		roots, err := pki.ReadRoots(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read the CA: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport, nil
}

// Token returns the token as it was last read, or "".
func (t *Transport) Token() string { return t.current.Load().token }

// TLS returns nil if no CA was given.
func (t *Transport) TLS() *tls.Config { return t.current.Load().transport.TLSClientConfig }

// RoundTrip leaves retrying to its caller. A file that cannot be read again is passed over, since the
// caller is about to report the refusal.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	used := t.current.Load()
	if used.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+used.token)
	}
	response, err := used.transport.RoundTrip(request)
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); distrusted {
		if transport, err := t.source.newTransport(); err == nil && t.current.CompareAndSwap(used, &loaded{used.token, transport}) {
			used.transport.CloseIdleConnections()
		}
	} else if err == nil && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		if token, err := t.source.readToken(); err == nil {
			t.current.CompareAndSwap(used, &loaded{token, used.transport})
		}
	}
	return response, err
}

// CloseIdleConnections is called by http.Client.
func (t *Transport) CloseIdleConnections() { t.current.Load().transport.CloseIdleConnections() }
