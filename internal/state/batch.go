package state

// Batch is the content of one log entry: all that the leader decided since the entry before.
type Batch struct {
	// Forget is how many of the oldest receipts to drop, before the rest is applied.
	Forget    int         `cbor:"1,keyasint,omitempty"`
	Revisions []*Revision `cbor:"2,keyasint,omitempty"`
	Receipts  []*Receipt  `cbor:"3,keyasint,omitempty"`
	// Format, if it is not zero, raises the cluster's format before the rest is applied.
	Format int `cbor:"4,keyasint,omitempty"`
	// Removals, if set, replace the state's.
	Removals *Removals `cbor:"5,keyasint,omitempty"`
}

// ApplyBatch carries out a batch, which it then owns. One that was decoded must have passed
// CheckFormat. After an error the State is unusable.
func (s *State) ApplyBatch(b *Batch) error {
	s.RaiseFormat(b.Format)
	s.SetRemovals(b.Removals)
	s.ForgetReceipts(b.Forget)
	for _, r := range b.Revisions {
		if err := s.apply(r); err != nil {
			return err
		}
	}
	for _, r := range b.Receipts {
		s.AddReceipt(r)
	}
	return nil
}
