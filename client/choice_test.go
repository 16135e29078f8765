package client_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/berth/berth/client"
)

func TestSpreadClientsShareTheServersAndEachKeepsToOne(t *testing.T) {
	var asked [3]atomic.Int32
	var addresses []string
	for i := range asked {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked[i].Add(1)
			w.Header().Set("Berth-Leader", addresses[0])
			succeeds(w, r)
		}))
		defer s.Close()
		addresses = append(addresses, s.Listener.Addr().String())
	}
	const calls = 3
	for range 80 { // which leave a server out once in 10^13 runs
		c, err := client.New(client.Config{Servers: addresses, Spread: true})
		for i := 0; i < calls && err == nil; i++ {
			_, err = c.Hosts(t.Context(), patient)
		}
		if err != nil {
			t.Fatal(err)
		}
		c.Close()
		for i := range asked {
			if asked[i].Load()%calls != 0 {
				t.Fatal("a client changed its server")
			}
		}
	}
	for i := range asked {
		if asked[i].Load() == 0 {
			t.Errorf("nobody chose server %d", i)
		}
	}
}
