package admission

import (
	"errors"
	"testing"

	"github.com/berth/berth/api"
)

func TestWorkBeyondALimitIsRefusedUntilSomeIsReleased(t *testing.T) {
	limit := NewLimit(10, "bytes")
	var first, second Permits
	if err := errors.Join(first.Acquire(limit, 4), first.Acquire(limit, 4)); err != nil {
		t.Fatal(err)
	}
	if err := second.Acquire(limit, 3); !errors.Is(err, api.CodeBusy) {
		t.Fatalf("beyond the limit: %v", err)
	}
	first.Release()
	first.Release() // gives nothing back a second time
	if err := second.Acquire(limit, 10); err != nil {
		t.Fatal(err)
	}
	if err := first.Acquire(limit, 1); !errors.Is(err, api.CodeBusy) {
		t.Fatalf("beyond the limit again: %v", err)
	}
}
