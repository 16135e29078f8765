package pki

import (
	"crypto/x509"
	"slices"
	"time"
)

// Expires returns the earliest expiry in the chain from a server's certificate to its CA.
func (id *Identity) Expires() time.Time {
	config := id.Dialling()
	var chain []*x509.Certificate
	intermediates := x509.NewCertPool()
	for _, der := range config.Certificates[0].Certificate {
		if certificate, err := x509.ParseCertificate(der); err == nil { // each was parsed when it was loaded
			chain = append(chain, certificate)
			intermediates.AddCert(certificate)
		}
	}
	if paths, err := chain[0].Verify(x509.VerifyOptions{Roots: config.RootCAs, Intermediates: intermediates}); err == nil {
		chain = paths[0]
	}
	return slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
}
