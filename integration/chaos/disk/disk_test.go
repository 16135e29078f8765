package disk

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// shell returns a way to run a script on a disk, in another process.
func shell(t *testing.T, d *Disk) func(script string) (string, error) {
	t.Helper()
	root, unmount, err := d.Mount(t.TempDir())
	if err != nil {
		t.Skipf("this machine gives no FUSE mount: %v", err)
	}
	t.Cleanup(unmount)
	return func(script string) (string, error) {
		output, err := exec.CommandContext(t.Context(), "sh", "-ec", "cd "+root+"; "+script).CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
}

func TestAPowerLossKeepsWhatWasSyncedAndMayTakeTheRest(t *testing.T) {
	for _, c := range []struct {
		script string
		want   []string
	}{
		{"echo new >a; sync a .", []string{"a:new"}},
		{"echo new >a; sync a", []string{"", "a:new"}},
		{"echo new >a; sync .", []string{"a:", "a:new"}},
		{"echo old >a; sync a .; echo new >b; sync b; mv b a", []string{"a:new", "a:old", "a:old b:new"}},
		{"echo old >a; sync a .; rm a", []string{"", "a:old"}},
	} {
		d, random := New(), rand.New(rand.NewPCG(1, 2))
		run := shell(t, d)
		var outcomes []string
		for try := 0; try < 100 && (try < 4 || len(outcomes) < len(c.want)); try++ {
			d.Wipe()
			if output, err := run(c.script); err != nil {
				t.Fatal(output, err)
			}
			d.PowerOff()
			d.PowerOn(random)
			found, err := run(`echo $(for f in $(ls); do echo $f:$(cat $f); done)`)
			if err != nil {
				t.Fatal(found, err)
			}
			outcomes = slices.Compact(slices.Sorted(slices.Values(append(outcomes, found))))
		}
		if !slices.Equal(outcomes, c.want) {
			t.Errorf("%s: got %q, want %q", c.script, outcomes, c.want)
		}
	}
}

func TestAWriteTearsBetweenSectors(t *testing.T) {
	file, keep := New().newNode(false), false
	file.write(bytes.Repeat([]byte("x"), 3*sectorBytes), 0)
	lost := file.losePower(func() bool { keep = !keep; return keep })
	written := bytes.Repeat([]byte("x"), sectorBytes)
	if lost != 1 || !bytes.Equal(file.cached.data, slices.Concat(written, make([]byte, sectorBytes), written)) {
		t.Errorf("%d sectors were lost, leaving %q", lost, file.cached.data)
	}
}

func TestAMountIsInNoTableToBeLeftIn(t *testing.T) {
	under := t.TempDir()
	_, unmount, err := New().Mount(under)
	if err != nil {
		t.Skipf("this machine gives no FUSE mount: %v", err)
	}
	defer unmount()
	if mounts, err := os.ReadFile("/proc/mounts"); err != nil || strings.Contains(string(mounts), under) {
		t.Errorf("%v: %s", err, mounts)
	}
}
