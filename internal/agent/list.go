package agent

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
)

// placements is the host's whole list, at one revision of one cluster.
type placements struct {
	*api.List[api.Placement]
	raw rawList
}

// rawList is the server's answer, with any fields that this release does not know. Hooks have always had
// the first three members in this order, which is not the server's.
type rawList struct {
	Cluster  string         `json:"cluster"`
	Revision uint64         `json:"revision"`
	Items    jsontext.Value `json:"items"`
	Others   jsontext.Value `json:",embed"`
}

// newPlacements takes a list, and the answer that it was decoded from.
func newPlacements(list *api.List[api.Placement], answer []byte) (*placements, error) {
	p := &placements{List: list}
	if err := json.Unmarshal(answer, &p.raw); err != nil {
		return nil, err
	}
	return p, nil
}

// line returns the list as the Runner gets it.
func (p *placements) line() ([]byte, error) {
	line, err := json.Marshal(&p.raw)
	return append(line, '\n'), err
}

// sameAs reports whether two lists of one cluster differ in nothing but their revision.
func (p *placements) sameAs(other *placements) bool {
	return bytes.Equal(p.raw.Items, other.raw.Items) && bytes.Equal(p.raw.Others, other.raw.Others)
}
