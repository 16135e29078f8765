package pki

import "time"

// ExpiryNotice is how long before a certificate expires its operator is warned.
const ExpiryNotice = 30 * 24 * time.Hour

// Expires returns the earliest expiry in the chain from a server's certificate to its CA.
func (id *Identity) Expires() time.Time { return id.current.Load().expires }
