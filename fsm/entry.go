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

// proposal is an entry of this server's own, with the state that it leads to.
type proposal struct {
	data   []byte
	entry  *entry
	result *state.State
}

// Propose returns the log entry for a batch that was decided in a term, on one state, and led to
// another. If the entry lands, this FSM publishes the result as it is, which spares the leader doing
// the work twice. The caller may fork the result, but must not change it again.
func (f *FSM) Propose(term uint64, on *state.State, batch *state.Batch, result *state.State) ([]byte, error) {
	e := &entry{Term: term, Previous: on.LastEntry, ID: rand.Uint64(), Batch: *batch}
	data, err := e.encode()
	result.Seal()
	result.LastEntry = e.ID
	f.proposed.Store(&proposal{data, e, result})
	return data, err
}

// read returns an entry, and its result if it is the last that this server proposed.
func (f *FSM) read(data []byte) (*entry, *state.State, error) {
	if p := f.proposed.Swap(nil); p != nil && bytes.Equal(p.data, data) {
		return p.entry, p.result, nil
	}
	e, err := decodeEntry(data)
	return e, nil, err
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
