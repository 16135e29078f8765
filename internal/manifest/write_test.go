package manifest_test

import (
	"strconv"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
)

func TestManyDocumentsAreWrittenInOrder(t *testing.T) {
	m := new(manifest.Manifest)
	for i := range 1000 {
		m.Hosts = append(m.Hosts, api.Host{Kind: api.KindHost, Name: "h" + strconv.Itoa(i)})
	}
	checkRoundTrip(t, m)
}
