package fsm

import (
	"bytes"
	"errors"
	"math/rand/v2"

	"github.com/fxamacker/cbor/v2"

	"github.com/berth/berth/internal/state"
)

// entry is one batch of decisions behind a fence: it lands only in the term it was decided in, and
// only on the entry it built on. Term and revision alone would not tell apart two runs of the
// writer in one term.
type entry struct {
	Term     uint64      `cbor:"1,keyasint"`
	Previous uint64      `cbor:"2,keyasint"`
	ID       uint64      `cbor:"3,keyasint"`
	Batch    state.Batch `cbor:"4,keyasint"`
	// Part, if set, takes the place of Batch.
	Part *part `cbor:"5,keyasint,omitempty"`
}

// Encode returns the log entry for a batch that was decided in a term, on a state.
func Encode(term uint64, on *state.State, batch *state.Batch) ([]byte, error) {
	return (&entry{Term: term, Previous: on.LastEntry, ID: rand.Uint64(), Batch: *batch}).encode()
}

func (e *entry) encode() ([]byte, error) {
	buffer := bytes.NewBuffer([]byte{formatVersion})
	err := cbor.MarshalToBuffer(e, buffer)
	return buffer.Bytes(), err
}

func decodeEntry(data []byte) (*entry, error) {
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	if err := checkVersion(data[0]); err != nil {
		return nil, err
	}
	e := new(entry)
	return e, explainDecoding(decoding.Unmarshal(data[1:], e))
}
