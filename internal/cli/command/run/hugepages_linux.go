package run

import (
	"bytes"
	"os"
	"runtime/metrics"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	hugePageBytes = 2 << 20
	// A heap below hugeHeapBytes gains little from huge pages.
	hugeHeapBytes = 128 << 20
)

// hugePager returns a function that backs a large heap with huge pages, where Linux gives them only on request. A large state is
// a web of small objects, so deciding and collecting garbage wait on the translation of addresses. The heap is taken to follow an
// object that was made early. Were that wrong, the advice would still change no memory's content.
func hugePager(early []byte) func() {
	if mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); !bytes.Contains(mode, []byte("[madvise]")) {
		return func() {}
	}
	start := (uintptr(unsafe.Pointer(&early[len(early)-1])) + hugePageBytes) &^ (hugePageBytes - 1)
	var classes []metrics.Sample
	for _, name := range []string{"released", "objects", "unused", "free", "stacks"} {
		classes = append(classes, metrics.Sample{Name: "/memory/classes/heap/" + name + ":bytes"})
	}
	return func() {
		metrics.Read(classes)
		size := -len(early)
		for _, class := range classes {
			size += int(class.Value.Uint64())
		}
		// A heap that is shrinking is left alone, or it would get back the memory that it has released.
		if released := int(classes[0].Value.Uint64()); size > hugeHeapBytes && released < size/8 {
			// Unlike MADV_HUGEPAGE, this never makes another goroutine wait for memory to be compacted. It needs Linux 6.1.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, uintptr(size), unix.MADV_COLLAPSE)
		}
	}
}
