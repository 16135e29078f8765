package cgroup_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/agent/cgroup"
)

const (
	v2Mount     = "30 23 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n"
	cpuMount    = "31 23 0:27 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
	memoryMount = "32 23 0:28 /docker/a /my\\040memory rw - cgroup cgroup rw,memory\n"
	none        = cgroup.Unlimited
)

// machine makes a file system with a process's cgroups and mounts, and other files as pairs of a path and its content.
func machine(t *testing.T, groups, mounts string, files ...string) (root string) {
	root = t.TempDir()
	files = append(files, "proc/7/cgroup", groups, "proc/7/mountinfo", mounts)
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("7", filepath.Join(root, "proc/self")); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestTheTightestAncestorCounts(t *testing.T) {
	for name, c := range map[string]struct {
		root        string
		cpu, memory int64
	}{
		"v2": {machine(t, "0::/a/b/c\n", v2Mount,
			"cg/a/cpu.max", "75000 50000\n", "cg/a/b/cpu.max", "max 100000\n", "cg/a/b/c/cpu.max", "200000 100000\n", "cg/other/cpu.max", "1000 100000\n",
			"cg/a/memory.max", "900\n", "cg/a/b/memory.max", "500\n", "cg/a/b/c/memory.max", "max\n"), 1500, 500},
		"v2 in a container": {machine(t, "0::/\n", v2Mount, "cg/cpu.max", "50000 100000\n", "cg/memory.max", "max\n"), 500, none},
		"v1 beside an empty v2": {machine(t, "4:memory:/docker/a/b\n3:cpu,cpuacct:/x/y\n2:pids:/z\n0::/\n", v2Mount+cpuMount+memoryMount,
			"cpu/x/cpu.cfs_quota_us", "25000\n", "cpu/x/cpu.cfs_period_us", "100000\n", "cpu/x/y/cpu.cfs_quota_us", "-1\n", "cpu/x/y/cpu.cfs_period_us", "100000\n",
			"cpu/z/cpu.cfs_quota_us", "1000\n", "cpu/z/cpu.cfs_period_us", "100000\n",
			"my memory/memory.limit_in_bytes", "700\n", "my memory/b/memory.limit_in_bytes", "18446744073709551615\n"), 250, 700},
		"v1 with a hidden ancestor": {machine(t, "4:memory:/docker/a\n", memoryMount,
			"my memory/memory.limit_in_bytes", "700\n", "my memory/memory.stat", "rss 1\nhierarchical_memory_limit 300\nhierarchical_memsw_limit 9\n"), none, 300},
	} {
		if got, err := cgroup.Read(c.root); err != nil || got != (cgroup.Limits{CPUMillis: c.cpu, MemoryBytes: c.memory}) {
			t.Errorf("%s: got %+v and %v, want %d and %d", name, got, err, c.cpu, c.memory)
		}
	}
}

func TestLimitsThatCannotBeReadAreAnError(t *testing.T) {
	for root, want := range map[string]string{
		machine(t, "0::/a\n", v2Mount, "cg/a/memory.max", "lots"):       `cg/a/memory.max: "lots" is not a limit`,
		machine(t, "0::/../outside\n", v2Mount, "cg/memory.max", "500"): "is not mounted",
		machine(t, "4:memory:/docker/ab\n", memoryMount):                "is not mounted",
		t.TempDir(): "proc",
	} {
		if got, err := cgroup.Read(root); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v and %v, want %q", got, err, want)
		}
	}
}

func FuzzLimitsAreNeverNegative(f *testing.F) {
	f.Add("max 100000", "max", "hierarchical_memory_limit 5\n")
	f.Add("9223372036854775806 0", "18446744073709551615", "")
	f.Fuzz(func(t *testing.T, cpu, memory, stat string) {
		got, _ := cgroup.Read(machine(t, "0::/\n", v2Mount, "cg/cpu.max", cpu, "cg/memory.max", memory, "cg/memory.stat", stat))
		if got.CPUMillis < 1 || got.MemoryBytes < 0 {
			t.Errorf("got %+v", got)
		}
	})
}
