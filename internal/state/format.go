package state

// MaxFormat is the highest format that this build reads and writes. Format 1 is that of the first
// release, and format 2 has everything that was added since.
const MaxFormat = 2

// Format returns the cluster's format: every member reads it, and nothing stored may need more.
func (c Counters) Format() int { return max(1, c.RaisedFormat) }

// RaiseFormat raises the format of a state that is being changed, and never lowers it. The Batch
// that leads to the state must carry the same Format.
func (s *State) RaiseFormat(format int) {
	if format > s.Format() {
		s.RaisedFormat = format
	}
}
