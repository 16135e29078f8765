package server

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServerIsSafeUnlessToldOtherwise(t *testing.T) {
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{Listen: ":7420"}, "needs TLS and tokens"},
		{Config{Listen: "0.0.0.0:7420"}, "--insecure"},
		{Config{Name: "s1", Peers: map[string]string{"s1": "192.0.2.1:7420"}}, "'berth init'"},
		{Config{TLSCert: "a", TLSKey: "b"}, "give all three"},
		{Config{TLSCA: "a", TLSCert: "b", TLSKey: "c", Insecure: true}, "leave out either"},
		{Config{TLSCA: "a", TLSCert: "b", TLSKey: "c"}, "open a: no such file"},
		{Config{TLSCA: "a", TLSCert: "b", TLSKey: "c", FirstTokenHash: "abc"}, "64 hexadecimal digits"},
		{Config{FirstTokenHash: "abc"}, "need TLS"},
		{Config{MaxConnections: 3}, "at least 128"},
	} {
		c.config.DataDir = filepath.Join(t.TempDir(), "data")
		if _, err := New(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.config, err, c.want)
		}
		if _, err := os.Stat(c.config.DataDir); err == nil {
			t.Errorf("%+v: the data directory was created all the same", c.config)
		}
	}
	if access, err := (&Config{Insecure: true}).access(&net.TCPAddr{Port: 7420}); err != nil || access.LocalAddresses != nil {
		t.Errorf("--insecure should answer to any name: %+v, %v", access, err)
	}
}
