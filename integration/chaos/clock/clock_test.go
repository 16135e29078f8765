package clock

import (
	"testing"
	"time"
)

func TestOnlyTheWallReadingMoves(t *testing.T) {
	now := time.Now()
	for _, by := range []time.Duration{time.Hour, -time.Hour} {
		if moved := set(now, by); moved.Sub(now) != 0 || moved.Round(0).Sub(now) != by {
			t.Errorf("%s set by %s is %s", now, by, moved)
		}
	}
}
