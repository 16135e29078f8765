package agent

import (
	"bytes"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
)

// placements is the host's whole list, at one revision of one cluster.
type placements struct {
	*api.List[api.Placement]
	// line is the server's answer on one line, with any fields that this release does not know.
	line []byte
	// content has the answer's members, except for the revision, which changes when nothing else does.
	content map[string]jsontext.Value
}

// newPlacements takes a list, and the answer that it was decoded from.
func newPlacements(list *api.List[api.Placement], answer jsontext.Value) (*placements, error) {
	if err := answer.Format(); err != nil {
		return nil, err
	}
	p := &placements{List: list, line: append(answer, '\n')}
	if err := json.Unmarshal(answer, &p.content); err != nil {
		return nil, err
	}
	delete(p.content, "revision")
	return p, nil
}

// sameAs reports whether two lists differ in nothing but their revision.
func (p *placements) sameAs(other *placements) bool {
	return maps.EqualFunc(p.content, other.content, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) })
}
