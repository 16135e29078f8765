package api

import (
	"bytes"
	"encoding/json"
	"errors"
)

// Quantity is an amount of a resource, such as "2", "500m" or "32Gi". In JSON it may be a number.
type Quantity string

// Resources maps the name of a resource to an amount.
type Resources map[string]Quantity

// Port is a port or range to reserve, such as "80", "53/udp", "10.0.0.5:443" or "8000-8010".
// In JSON it may be a number.
type Port string

// UnmarshalJSON reads a string or a number.
func (q *Quantity) UnmarshalJSON(data []byte) error { return unmarshalText(data, (*string)(q)) }

// UnmarshalJSON reads a string or a number.
func (p *Port) UnmarshalJSON(data []byte) error { return unmarshalText(data, (*string)(p)) }

// unmarshalText keeps a number's digits as written, so none is lost to floating point.
func unmarshalText(data []byte, text *string) error {
	if len(data) > 0 && (data[0] == '-' || '0' <= data[0] && data[0] <= '9') {
		*text = string(data)
		return nil
	}
	if n := len(data); n > 1 && data[0] == '"' && !bytes.ContainsRune(data, '\\') {
		*text = string(data[1 : n-1])
		return nil
	}
	if json.Unmarshal(data, text) != nil {
		return errors.New("must be a string or a number")
	}
	return nil
}
