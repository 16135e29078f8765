package peer

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestProbeReadsTheFirstReleaseAndRefusesOtherServices(t *testing.T) {
	probe := func(body string) Probe {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		defer server.Close()
		return NewClient(nil).Probe(t.Context(), server.Listener.Addr().String(), time.Minute)
	}
	p := probe(`{"format":1,"member":"s2/b","cluster":"c","leader":{"id":"s1/a","address":"h:1","voter":true},"role":"follower","lastIndex":7}`)
	if p.Err != nil || p.Member != "s2/b" || p.Leader.Name() != "s1" || p.LastIndex != 7 || p.Reads() != 1 {
		t.Errorf("got %+v", p)
	}
	for _, body := range []string{"<html>", `{"version":"` + strings.Repeat("x", MaxMessageBytes) + `"}`} {
		if err := probe(body).Err; err == nil || !strings.Contains(err.Error(), "not a Berth server") {
			t.Errorf("%.20s: got %v", body, err)
		}
	}
}
