// Package backup writes and reads backups.
//
// A backup is a line that says what it is, a byte with the cluster's format, and then checksummed frames. The frames
// hold a header as one line of JSON, and the state as a snapshot.
package backup

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/internal/audit"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

const (
	magic          = "berth backup\n"
	maxHeaderBytes = 4 << 10
)

// Backup is a cluster's state at one revision.
type Backup struct {
	Header
	State *state.State
}

// Header says where a backup came from.
type Header struct {
	// Cluster is the id that the status shows, and that a restore brings back.
	Cluster string    `json:"cluster"`
	Taken   time.Time `json:"taken"`
	// Version is of the server that wrote it.
	Version string `json:"version"`
}

// Write streams a backup. It leaves out the kept events, since no watch outlasts a restore.
func (b *Backup) Write(w io.Writer) error {
	if _, err := w.Write(append([]byte(magic), byte(b.State.Format()))); err != nil {
		return err
	}
	frames := newFrameWriter(w)
	if err := json.NewEncoder(frames).Encode(b.Header); err != nil {
		return err
	}
	if err := fsm.WriteSnapshot(frames, b.State.WithoutEvents()); err != nil {
		return err
	}
	return frames.Close()
}

// Read reads a backup to its end, and returns it only if it is whole and keeps every hard rule.
func Read(r io.Reader) (*Backup, error) {
	var start [len(magic) + 1]byte
	n, err := io.ReadFull(r, start[:])
	seen, format := min(n, len(magic)), int(start[len(magic)])
	switch {
	case string(start[:seen]) != magic[:seen]:
		return nil, errors.New("it is not a Berth backup")
	case err != nil:
		return nil, explainEnd(err)
	case format < 1 || format > state.MaxFormat:
		return nil, fmt.Errorf("it has format version %d and this build reads up to %d; use a newer build", format, state.MaxFormat)
	}
	frames := newFrameReader(r)
	b, err := decode(bufio.NewReaderSize(frames, maxHeaderBytes))
	if unknown, ok := errors.AsType[*state.UnknownError](err); ok {
		err = fmt.Errorf("%w; use a newer build", unknown) // the reader may be a command, and not a server
	}
	if err != nil {
		return nil, cmp.Or(frames.failure, err) // a bad frame is the cause of any error in decoding
	}
	if b.State.Format() != format { // no checksum covers the byte
		return nil, fmt.Errorf("it is damaged: it starts as format %d and holds format %d", format, b.State.Format())
	}
	return b, nil
}

func decode(content *bufio.Reader) (*Backup, error) {
	b := new(Backup)
	line, err := content.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &b.Header)
	}
	if err = cmp.Or(err, spec.CheckName(b.Cluster)); err != nil {
		return nil, fmt.Errorf("its header is not valid: %w", err)
	}
	b.State = state.New()
	if err := fsm.ReadSnapshot(content, b.State); err != nil {
		return nil, err
	}
	if _, err := io.Copy(io.Discard, content); err != nil { // to check the last frames
		return nil, err
	}
	return b, check(b.State)
}

// check refuses a state that no cluster could have been in. The checksums show only that the file is
// undamaged, not that its writer was right.
func check(st *state.State) error {
	for h := range st.Hosts() {
		if err := spec.CheckName(h.Name); err != nil {
			return fmt.Errorf("it has a host with a bad name: %w", err)
		}
	}
	for w := range st.Workloads() {
		if err := spec.CheckName(w.Name); err != nil {
			return fmt.Errorf("it has a workload with a bad name: %w", err)
		}
		if w.Serial > st.LastWorkload || w.Spec.Replicas < 0 || w.Spec.Replicas > spec.MaxReplicas {
			return fmt.Errorf("its workload %s has an impossible serial number or count of replicas", w.Name)
		}
	}
	for t := range st.Tokens() {
		if err := spec.CheckName(t.Name); err != nil {
			return fmt.Errorf("it has a token with a bad name: %w", err)
		}
	}
	for p := range st.Placements() {
		if p.ID > st.LastPlacement {
			return fmt.Errorf("its placement %d is above the last id issued", p.ID)
		}
	}
	if violations := audit.Check(st); len(violations) > 0 {
		v := violations[0]
		return fmt.Errorf("its placement %d of %s on %s breaks a hard rule: %s", v.Placement, v.Workload, v.Host, v.Message)
	}
	return nil
}
