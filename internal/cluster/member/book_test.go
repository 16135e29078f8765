package member

import (
	"testing"
)

func TestPeersFlagWinsUnlessTheMemberWasAddedElsewhere(t *testing.T) {
	book := func(s2 string) AddressBook {
		return AddressBook{Name: "s1", Address: "me:1", Peers: map[string]string{"s2": s2}}
	}
	moved := book("old:1").Record(Member{ID: "s2/b", Address: "new:1"})
	for _, c := range []struct{ flag, record, want string }{
		{"", "old:1", "old:1"},
		{"flag:1", "old:1", "flag:1"},
		{"old:1", string(moved), "new:1"},
		{"newer:1", string(moved), "newer:1"},
	} {
		if got := book(c.flag).Locate("s2", c.record); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	if got := RecordedAddress(moved); got != "new:1" {
		t.Errorf("the record %q holds %s", moved, got)
	}
}
