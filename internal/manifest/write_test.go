package manifest_test

import (
	"strconv"
	"strings"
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

func TestInvisibleCharactersAreWrittenAsEscapes(t *testing.T) {
	h := api.Host{Kind: api.KindHost, Name: "h", Labels: map[string]string{"k\u200b": "a\u202eb\U000e0041", "é": "日本"}}
	var written strings.Builder
	if err := manifest.WriteYAML(&written, h); err != nil || strings.ContainsAny(written.String(), "\u200b\u202e\U000e0041") || !strings.Contains(written.String(), "é: 日本") {
		t.Errorf("%v: %q", err, written.String())
	}
	checkRoundTrip(t, &manifest.Manifest{Hosts: []api.Host{h}})
}
