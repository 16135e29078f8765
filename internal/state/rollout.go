package state

import (
	"errors"
	"slices"

	"github.com/berth/berth/internal/spec"
)

// Rollout is the versions of a workload that has an update, and which of them its replicas are to have. It
// changes only with its phase, so a step of a rollout does not store the workload again.
type Rollout struct {
	// Versions has the last ones and any older that is still needed, in the order that they were declared.
	Versions []Version `cbor:"1,keyasint,omitempty"`
	Phase    Phase     `cbor:"2,keyasint,omitempty"`
	// Target is the version to have, and Since the revision that made it so.
	Target uint64 `cbor:"3,keyasint,omitempty"`
	Since  uint64 `cbor:"4,keyasint,omitempty"`
	// Good is the last version that completed, if any has.
	Good uint64 `cbor:"5,keyasint,omitempty"`
	// Failure says why it is paused or has turned back, if a replica failed.
	Failure string `cbor:"6,keyasint,omitempty"`
	// Obstacle says why it is blocked. It is written again only when ObstacleKey changes, and not with each of its figures.
	Obstacle    string `cbor:"7,keyasint,omitempty"`
	ObstacleKey string `cbor:"8,keyasint,omitempty"`
	// Uneven says that some replica had to start on a worse host than it left, so the spread must be restored at the end.
	Uneven bool `cbor:"9,keyasint,omitempty"`
	// Placed is how many replicas were placed when the target was declared. Up to that many go back to the Good version
	// while the target fits nowhere.
	Placed int `cbor:"10,keyasint,omitempty"`
}

// Version is numbered by the revision that declared it.
type Version struct {
	Number    uint64 `cbor:"1,keyasint"`
	Time      int64  `cbor:"2,keyasint,omitempty"`
	Completed bool   `cbor:"3,keyasint,omitempty"`
	Failed    bool   `cbor:"4,keyasint,omitempty"` // and has never completed
	// Team owned the workload when the version was last its declared one. No other team may read the version's data.
	Team string `cbor:"5,keyasint,omitempty"`
}

// Phase is the stage of a Rollout.
type Phase uint8

// The phases.
const (
	Rolling Phase = iota
	Blocked
	Paused
	Complete
	RolledBack
)

// Finished reports whether every replica that could be reached has had the target.
func (r *Rollout) Finished() bool { return r.Phase == Complete || r.Phase == RolledBack }

// Completed reports whether a rollout of a version has completed with some replica serving.
func (r *Rollout) Completed(version uint64) bool {
	i := r.Index(version)
	return i >= 0 && r.Versions[i].Completed
}

// Tries reports whether a new placement of the target goes on trial. That is so after the rollout too, if it had no
// replica to try.
func (r *Rollout) Tries() bool { return !r.Finished() || !r.Completed(r.Target) }

// Declared returns the declared version. It is zero for a nil Rollout.
func (r *Rollout) Declared() uint64 {
	if r == nil || len(r.Versions) == 0 {
		return 0
	}
	return r.Versions[len(r.Versions)-1].Number
}

// Index returns a version's place in Versions, or -1.
func (r *Rollout) Index(version uint64) int {
	if r == nil {
		return -1
	}
	return slices.IndexFunc(r.Versions, func(v Version) bool { return v.Number == version })
}

// Current returns the version that an added replica takes: the target, or after a failure the last good one.
func (w *Workload) Current() uint64 {
	switch r := w.Rollout; {
	case r == nil:
		return 0
	case r.Failure != "" && r.Good != 0:
		return r.Good
	default:
		return r.Target
	}
}

// VersionAfter returns the version that a placement's successor takes when it is not a rollout that replaces it. While
// a rollout is under way that is its own, so that losing a host cannot speed up a bad version.
func (w *Workload) VersionAfter(p *Placement) uint64 {
	if i := w.Rollout.Index(p.Version); i >= 0 && !w.Rollout.Versions[i].Failed && !w.Rollout.Finished() && (p.Trial == nil || !p.Trial.Over) {
		return p.Version
	}
	return w.Current()
}

// FallsBack returns how many more replicas may be placed at the last good version, should the target fit nowhere.
func (s *State) FallsBack(w *Workload) int {
	r := w.Rollout
	if r == nil || r.Finished() || r.Good == 0 || r.Good == w.Current() || w.Spec.PerHost {
		return 0
	}
	return max(0, min(r.Placed, w.Spec.Replicas)-s.Progress(w.Name).Placed)
}

// Mixed reports whether a replica that is placed now may have another template than the declared one.
func (w *Workload) Mixed() bool { return w.Rollout != nil && w.Rollout.Phase != Complete }

// Template returns what a version runs and reserves. For an unknown one, such as zero, that is the Spec's.
func (w *Workload) Template(version uint64) *spec.Template {
	if i := w.Rollout.Index(version); i >= 0 {
		return w.Templates[i]
	}
	return w.Spec.Template()
}

// TeamOf returns the team that a version's data belongs to. For an unknown one, such as zero, that is the Spec's.
func (w *Workload) TeamOf(version uint64) string {
	if i := w.Rollout.Index(version); i >= 0 {
		return w.Rollout.Versions[i].Team
	}
	return w.Spec.Team
}

// Reservation is a part of Template, and allocates nothing.
func (w *Workload) Reservation(version uint64) spec.Reservation {
	if i := w.Rollout.Index(version); i >= 0 {
		t := w.Templates[i]
		return spec.Reservation{Resources: t.Resources, Ports: t.Ports, AutoPorts: t.AutoPorts}
	}
	return spec.Reservation{Resources: w.Spec.Resources, Ports: w.Spec.Ports, AutoPorts: w.Spec.AutoPorts}
}

// At returns the workload as a placement of some version obeys it. The result must not be stored.
func (w *Workload) At(version uint64) *Workload {
	i := w.Rollout.Index(version)
	if i < 0 || version == w.Version {
		return w
	}
	at := *w
	at.Spec, at.Version = w.Spec.With(w.Templates[i]), version
	return &at
}

// Inherit fills in Templates from the Spec and from the record that this one replaces, which may be nil. If that
// had no versions, its spec is the version with the number of its SpecRevision.
func (w *Workload) Inherit(old *Workload) {
	w.Templates = make([]*spec.Template, len(w.Rollout.Versions))
	for i, v := range w.Rollout.Versions {
		switch {
		case old != nil && (old.Rollout.Index(v.Number) >= 0 || old.Rollout == nil && old.SpecRevision == v.Number):
			w.Templates[i] = old.Template(v.Number)
		case v.Number == w.Rollout.Declared():
			w.Templates[i] = w.Spec.Template()
		}
	}
}

func (w *Workload) checkRollout() error {
	switch r := w.Rollout; {
	case (r == nil) != (w.Spec.Update == nil):
		return errors.New("has only one of an update and a rollout")
	case r == nil && w.Templates != nil, r != nil && (len(w.Templates) != len(r.Versions) || slices.Contains(w.Templates, nil) || r.Index(r.Target) < 0):
		return errors.New("lacks the template of a version")
	}
	return nil
}

// Urgency is how soon a rollout should replace a placement. The lowest goes first.
type Urgency int64

// The urgencies.
const (
	// NeverServed is for a placement that has yet to start, or that a rollout made and is not ready.
	NeverServed Urgency = iota
	Broken
	Unknown
	Sound
)

// Urgency says how much it would cost to stop the placement.
func (p *Placement) Urgency() Urgency {
	switch {
	case p.Health == Healthy:
		return Sound
	case p.Waiting || p.Trial != nil:
		return NeverServed
	case p.Health == Unhealthy:
		return Broken
	}
	return Unknown
}

// with packs an urgency and a version, which is below 2^53, into the order of a list.
func (u Urgency) with(version uint64) int64 { return int64(u)<<56 | int64(version) }
