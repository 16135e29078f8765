package fsm

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/raft"

	"github.com/berth/berth/internal/state"
)

// entry is one batch of decisions, with a fence: it is applied only if it was appended in the term that
// it was decided in, and directly after the entry that it built on. Term and revision alone would not
// tell apart two runs of the writer in one term.
type entry struct {
	Term     uint64      `cbor:"1,keyasint"`
	Previous uint64      `cbor:"2,keyasint"`
	ID       uint64      `cbor:"3,keyasint"`
	Batch    state.Batch `cbor:"4,keyasint"`
	// Part, if set, takes the place of Batch.
	Part *part `cbor:"5,keyasint,omitempty"`

	format int // the byte before the CBOR
}

func (e *entry) checkFormat(format int) error { return e.Batch.CheckFormat(format) }

// proposal is an entry of this server's own, with the state that it leads to.
type proposal struct {
	data   []byte
	entry  *entry
	result *state.State
}

// Propose returns the log entry for a batch that was decided in a term, on one state, and led to
// another. If the entry commits, this FSM publishes the result as it is, which spares the leader doing
// the work twice. The caller may fork the result, but must not change it again.
//
// It refuses a batch that needs a higher format than the result has.
func (f *FSM) Propose(term uint64, on *state.State, batch *state.Batch, result *state.State) ([]byte, error) {
	e := &entry{Term: term, Previous: on.LastEntry, ID: rand.Uint64(), Batch: *batch, format: result.Format()}
	if raised := max(on.Format(), batch.Format); raised != e.format {
		return nil, fmt.Errorf("the batch would leave the followers at format %d, and the leader at %d", raised, e.format)
	}
	if e.format == on.Format() {
		e.Batch.Format = 0 // it raises nothing, and format 1 lacks the field
	}
	data, err := e.encode()
	if err != nil {
		return nil, fmt.Errorf("encode the batch: %w", err)
	}
	result.Seal()
	result.LastEntry = e.ID
	f.proposed.Store(&proposal{data, e, result})
	return data, nil
}

// readEntry is an entry of the log, or the error in decoding it.
type readEntry struct {
	*entry
	log *raft.Log
	// result is set if this is the last entry that this server proposed.
	result *state.State
	err    error
}

func (f *FSM) readAll(logs []*raft.Log) iter.Seq[readEntry] {
	return func(yield func(readEntry) bool) {
		for _, log := range logs {
			if !yield(f.read(log)) {
				return
			}
		}
	}
}

func (f *FSM) read(log *raft.Log) readEntry {
	if log.Type != raft.LogCommand {
		return readEntry{log: log}
	}
	if p := f.proposed.Swap(nil); p != nil && bytes.Equal(p.data, log.Data) {
		return readEntry{entry: p.entry, log: log, result: p.result}
	}
	e, err := decodeEntry(log.Data)
	return readEntry{entry: e, log: log, err: err}
}

// encodeBuffers spare each entry the cost of growing a buffer, and Raft's cache the spare capacity.
var encodeBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (e *entry) encode() ([]byte, error) {
	if err := e.checkFormat(e.format); err != nil {
		return nil, err
	}
	buffer := encodeBuffers.Get().(*bytes.Buffer)
	defer encodeBuffers.Put(buffer)
	buffer.Reset()
	buffer.WriteByte(byte(e.format))
	err := cbor.MarshalToBuffer(e, buffer)
	return bytes.Clone(buffer.Bytes()), err
}

func decodeEntry(data []byte) (*entry, error) {
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	if err := checkVersion(data[0]); err != nil {
		return nil, err
	}
	e := &entry{format: int(data[0])}
	if err := decoding.Unmarshal(data[1:], e); err != nil {
		return nil, explainDecoding(err)
	}
	return e, explainDecoding(e.checkFormat(e.format))
}
