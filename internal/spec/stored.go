package spec

import "github.com/berth/berth/internal/spec/tuple"

// These records are stored as arrays that can grow. To add a field to one, add it at the end of its
// Pointers. A record with the toarray option cannot grow: give it these methods first.

func (p *Port) fields() tuple.Fields {
	return tuple.Fields{Original: 4, Pointers: []any{&p.Address, &p.First, &p.Last, (*string)(&p.Protocol)}}
}

// Grown reports whether a field that format 1 lacks is set.
func (p Port) Grown() bool { return p.fields().Grown() }

// MarshalCBOR implements cbor.Marshaler.
func (p Port) MarshalCBOR() ([]byte, error) { return p.fields().Marshal() }

// UnmarshalCBOR implements cbor.Unmarshaler.
func (p *Port) UnmarshalCBOR(data []byte) error { return p.fields().Unmarshal(data) }

func (r *Resource) fields() tuple.Fields {
	return tuple.Fields{Original: 2, Pointers: []any{&r.Name, &r.Millis}}
}

// Grown reports whether a field that format 1 lacks is set.
func (r Resource) Grown() bool { return r.fields().Grown() }

// MarshalCBOR implements cbor.Marshaler.
func (r Resource) MarshalCBOR() ([]byte, error) { return r.fields().Marshal() }

// UnmarshalCBOR implements cbor.Unmarshaler.
func (r *Resource) UnmarshalCBOR(data []byte) error { return r.fields().Unmarshal(data) }

func (c *Cap) fields() tuple.Fields {
	return tuple.Fields{Original: 2, Pointers: []any{&c.By, &c.Limit}}
}

// Grown reports whether a field that format 1 lacks is set.
func (c Cap) Grown() bool { return c.fields().Grown() }

// MarshalCBOR implements cbor.Marshaler.
func (c Cap) MarshalCBOR() ([]byte, error) { return c.fields().Marshal() }

// UnmarshalCBOR implements cbor.Unmarshaler.
func (c *Cap) UnmarshalCBOR(data []byte) error { return c.fields().Unmarshal(data) }
