package fsm

import (
	"testing"

	"github.com/berth/berth/internal/state"
)

// A server cannot be made to store these two on cue, so they are in none of integration's fixtures.
func TestTheFieldsThatNoFixtureHoldsKeepTheirKeys(t *testing.T) {
	var batch state.Batch
	if err := decoding.Unmarshal([]byte{0xa1, 1, 3}, &batch); err != nil || batch.Forget != 3 {
		t.Errorf("{1: 3} is the batch %+v: %v", batch, err)
	}
	var host state.Host
	if err := decoding.Unmarshal([]byte{0xa1, 12, 0xf5}, &host); err != nil || !host.Forsaken {
		t.Errorf("{12: true} is the host %+v: %v", host, err)
	}
}
