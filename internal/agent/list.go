package agent

import (
	"crypto/sha256"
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
	p := new(placements)
	if err := json.Unmarshal(answer, &p.List); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(answer, &p.raw); err != nil {
		return nil, err
	}
	digest := sha256.New()
	digest.Write(append([]byte(p.Cluster), p.raw.Others...))
	for _, raw := range slices.Concat(p.raw.Items, p.raw.Stopping) {
		bare, err := editPlacement(raw, func(p *rawPlacement) { p.Health, p.Message, p.Serving = "", "", false })
		if err != nil {
			return nil, err
		}
		digest.Write(bare)
	}
	digest.Sum(p.digest[:0])
	return p, nil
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
