package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"
)

const (
	authorityLifetime = 10 * 365 * 24 * time.Hour
	// certificateLifetime is within the 825 days that macOS accepts.
	certificateLifetime = 2 * 365 * 24 * time.Hour
	// backdate allows for a machine whose clock is behind.
	backdate = 24 * time.Hour
)

// Pair is a certificate and its private key, in PEM form.
type Pair struct{ Cert, Key []byte }

// Authority is a CA that can sign.
type Authority struct {
	Pair
	certificate *x509.Certificate
	key         crypto.PrivateKey
}

// NewAuthority makes a CA for one cluster.
func NewAuthority() (*Authority, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Berth CA " + rand.Text()[:8]}, NotBefore: time.Now().Add(-backdate), NotAfter: time.Now().Add(authorityLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	key, keyText, err := newKey()
	if err != nil {
		return nil, err
	}
	cert, err := (&Authority{certificate: template, key: key}).sign(template, key.Public())
	if err != nil {
		return nil, err
	}
	return parseAuthority(Pair{cert, keyText})
}

// ReadAuthority reads a CA from its files.
func ReadAuthority(certPath, keyPath string) (*Authority, error) {
	cert, err := readPEM(certPath)
	if err != nil {
		return nil, err
	}
	key, err := readPEM(keyPath)
	if err != nil {
		return nil, err
	}
	a, err := parseAuthority(Pair{cert, key})
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", certPath, keyPath, err)
	}
	return a, nil
}

func parseAuthority(text Pair) (*Authority, error) {
	pair, err := keyPair(text.Cert, text.Key)
	if err != nil {
		return nil, err
	}
	return &Authority{text, pair.Leaf, pair.PrivateKey}, nil
}

// Issue makes a key, and a certificate for some DNS names and IP addresses that is valid for both a server and a
// client.
func (a *Authority) Issue(subject string, names []string) (Pair, error) {
	key, keyText, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	holder := &x509.Certificate{Subject: pkix.Name{CommonName: subject}, PublicKey: key.Public()}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			holder.IPAddresses = append(holder.IPAddresses, ip)
		} else {
			holder.DNSNames = append(holder.DNSNames, name)
		}
	}
	cert, err := a.certify(holder)
	return Pair{cert, keyText}, err
}

// Renew returns a new certificate with the key and names of one that this CA issued. Keeping the key means that
// a server never reads a certificate and a key that do not match.
func (a *Authority) Renew(certPath string) ([]byte, error) {
	text, err := readPEM(certPath)
	if err != nil {
		return nil, err
	}
	chain, err := parseCertificates(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", certPath, err)
	}
	if chain[0].CheckSignatureFrom(a.certificate) != nil {
		return nil, fmt.Errorf("%s was issued by another CA", certPath)
	}
	return a.certify(chain[0])
}

func (a *Authority) certify(holder *x509.Certificate) ([]byte, error) {
	return a.sign(&x509.Certificate{
		Subject: holder.Subject, DNSNames: holder.DNSNames, IPAddresses: holder.IPAddresses,
		NotBefore: time.Now().Add(-backdate), NotAfter: time.Now().Add(certificateLifetime), BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, holder.PublicKey)
}

func (a *Authority) sign(template *x509.Certificate, public crypto.PublicKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, public, a.key)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate for %s: %w", template.Subject.CommonName, err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: der}), nil
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der}), err
}
