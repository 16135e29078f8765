package agent

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"hash"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
)

// placements is the host's whole list, at one revision of one cluster. It is never edited.
type placements struct {
	api.List[api.Placement]
	// raw has the same placements at the same indexes.
	raw rawList
	// digest covers all that the Runner must hear of: not the revision, the waiting list, or health.
	digest [sha256.Size]byte
}

// rawList is the server's answer, with any fields that this release does not know. Hooks have always had
// the first three members in this order, which is not the server's.
type rawList struct {
	Cluster  string           `json:"cluster"`
	Revision uint64           `json:"revision"`
	Items    []jsontext.Value `json:"items"`
	Stopping []jsontext.Value `json:"stopping,omitzero"`
	Waiting  jsontext.Value   `json:"waiting,omitzero"`
	Others   jsontext.Value   `json:",embed"`
}

// rawPlacement has the fields of a placement that the agent changes or ignores, and keeps the others as they came.
type rawPlacement struct {
	Others  jsontext.Value     `json:",embed"`
	State   api.PlacementState `json:"state,omitzero"`
	Data    jsontext.Value     `json:"data,omitzero"`
	StopBy  time.Time          `json:"stopBy,omitzero"`
	Health  api.Health         `json:"health,omitzero"`
	Message string             `json:"message,omitzero"`
	Serving bool               `json:"serving,omitzero"`
}

// parsePlacements decodes a server's answer.
func parsePlacements(answer []byte) (*placements, error) {
	var list api.List[api.Placement]
	if err := json.Unmarshal(answer, &list); err != nil {
		return nil, err
	}
	return newPlacements(&list, answer)
}

// newPlacements joins a server's answer with what has been decoded from it.
func newPlacements(list *api.List[api.Placement], answer []byte) (*placements, error) {
	p := &placements{List: *list}
	if err := json.Unmarshal(answer, &p.raw); err != nil {
		return nil, err
	}
	digest, members := sha256.New(), new(jsontext.Decoder)
	digest.Write(append([]byte(p.Cluster), p.raw.Others...))
	for _, raw := range slices.Concat(p.raw.Items, p.raw.Stopping) {
		members.Reset(bytes.NewBuffer(raw))
		if err := hashAllButHealth(digest, members); err != nil {
			return nil, err
		}
	}
	digest.Sum(p.digest[:0])
	return p, nil
}

// hashAllButHealth hashes one placement's other members.
func hashAllButHealth(digest hash.Hash, members *jsontext.Decoder) error {
	_, err := members.ReadToken()
	for err == nil && members.PeekKind() == '"' {
		part, _ := members.ReadValue() // an error lasts until the next read
		if name := string(part); name == `"health"` || name == `"message"` || name == `"serving"` {
			err = members.SkipValue()
			continue
		}
		digest.Write(part)
		part, err = members.ReadValue()
		digest.Write(part)
	}
	return err
}

// withHealth returns the list as of the host's next revision, or nil if that changes more than the health of its items.
func (p *placements) withHealth(revision api.Revision) *placements {
	next := *p
	next.Items, next.raw.Items = slices.Clone(p.Items), slices.Clone(p.raw.Items)
	next.Revision, next.raw.Revision = revision.Revision, revision.Revision
	for _, e := range revision.Events {
		if e.Type != api.EventPlacementChanged || e.Reason != api.CauseReported || e.Placement == nil {
			return nil
		}
		now := e.Placement
		i, listed := slices.BinarySearchFunc(p.Items, now.ID, func(item api.Placement, id uint64) int { return cmp.Compare(item.ID, id) })
		if !listed || p.Items[i].State != now.State || p.Items[i].SpecRevision != now.SpecRevision {
			return nil
		}
		raw, err := editPlacement(p.raw.Items[i], func(item *rawPlacement) {
			item.Health, item.Message, item.Serving = now.Health, now.Message, now.Serving
		})
		if err != nil {
			return nil
		}
		next.raw.Items[i], next.Items[i].Health, next.Items[i].Message, next.Items[i].Serving = raw, now.Health, now.Message, now.Serving
	}
	return &next
}

func editPlacement(raw jsontext.Value, edit func(*rawPlacement)) (jsontext.Value, error) {
	var p rawPlacement
	if err := json.Unmarshal(raw, &p); err != nil {
		return nil, err
	}
	edit(&p)
	return json.Marshal(&p)
}

// reading is a list, and what the agent learnt in reading it.
type reading struct {
	*placements
	// began is the clock's time before the list was asked for, so the list held at some time after that.
	began time.Duration
	// format and interval are from the heartbeat that followed.
	format   int
	interval time.Duration
}
