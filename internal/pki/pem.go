package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/berth/berth/internal/textfile"
)

const (
	certificateBlock = "CERTIFICATE"
	keyBlock         = "PRIVATE KEY"
)

// readPEM drops the indentation that a block picks up when it is pasted through YAML.
func readPEM(path string) (text []byte, err error) {
	data, err := textfile.Read(path)
	for line := range bytes.Lines(data) {
		text = append(append(text, bytes.TrimSpace(line)...), '\n')
	}
	return text, err
}

// parseCertificates refuses a damaged block, where the standard readers would pass over it.
func parseCertificates(text []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != certificateBlock {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	switch begun := bytes.Count(text, []byte("-----BEGIN "+certificateBlock+"-----")); {
	case begun > len(certificates):
		return nil, errors.New("a certificate in it is damaged or cut short")
	case begun == 0:
		return nil, errors.New("it holds no certificate in PEM form")
	}
	return certificates, nil
}

func parseRoots(text []byte) (*x509.CertPool, error) {
	certificates, err := parseCertificates(text)
	return poolOf(certificates), err
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, c := range certificates {
		pool.AddCert(c)
	}
	return pool
}

// ReadRoots reads a file of one or more CA certificates.
func ReadRoots(path string) (*x509.CertPool, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	roots, err := parseRoots(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return roots, nil
}
