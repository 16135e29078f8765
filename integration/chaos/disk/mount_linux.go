package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// mounting keeps this process from forking one fusermount while it has a file open on another new mount.
var mounting sync.Mutex

// Mount returns a path at which this user's other processes find the disk. The mount is made under a directory and
// detached at once. Only a descriptor of this process keeps it, so it cannot be left behind, however the process ends.
func (d *Disk) Mount(under string) (path string, unmount func(), err error) {
	mounting.Lock()
	defer mounting.Unlock()
	fusermount, err := exec.LookPath("fusermount3")
	if err != nil {
		return "", nil, err
	}
	point, err := os.MkdirTemp(under, "mount-")
	if err != nil {
		return "", nil, err
	}
	defer os.Remove(point)
	// With no timeouts given, the kernel remembers no name or size, so it sees what a power loss has changed.
	options := &fs.Options{MountOptions: fuse.MountOptions{FsName: "berth-chaos", DisableXAttrs: true, DisableReadDirPlus: true}}
	if _, err := fs.Mount(point, &inode{disk: d, node: d.root}, options); err != nil {
		return "", nil, err
	}
	root, err := unix.Open(point, unix.O_PATH|unix.O_CLOEXEC, 0)
	unmount = func() {
		d.PowerOff()
		_ = unix.Close(root) // it has no data to lose
	}
	if output, detachErr := exec.CommandContext(context.Background(), fusermount, "-u", "-z", point).CombinedOutput(); detachErr != nil {
		err = errors.Join(err, fmt.Errorf("detach %s: %w: %s", point, detachErr, output))
	}
	if err != nil {
		unmount()
		return "", nil, err
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), root), unmount, nil
}

// inode is a node as FUSE calls it.
type inode struct {
	fs.Inode
	disk *Disk
	node *node
}

func (i *inode) lock() (unlock func()) {
	i.disk.mu.Lock()
	return i.disk.mu.Unlock
}

func modeOf(n *node) uint32 {
	if n.isDir() {
		return syscall.S_IFDIR
	}
	return syscall.S_IFREG
}

func describe(n *node, out *fuse.Attr) {
	out.Mode, out.Size, out.Nlink, out.Owner = modeOf(n)|0o700, uint64(len(n.cached.data)), 1, *fuse.CurrentOwner()
}

func (i *inode) child(ctx context.Context, n *node, out *fuse.EntryOut) *fs.Inode {
	describe(n, &out.Attr)
	return i.NewInode(ctx, &inode{disk: i.disk, node: n}, fs.StableAttr{Mode: modeOf(n), Ino: n.id})
}

func (i *inode) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	defer i.lock()()
	describe(i.node, &out.Attr)
	return 0
}

func (i *inode) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	defer i.lock()()
	if size, given := in.GetSize(); given {
		i.node.truncate(int(size))
	}
	describe(i.node, &out.Attr)
	return 0
}

func (i *inode) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer i.lock()()
	if n := i.node.cached.entries[name]; n != nil {
		return i.child(ctx, n, out), 0
	}
	return nil, syscall.ENOENT
}

// add needs the lock.
func (i *inode) add(ctx context.Context, name string, n *node, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if errno := i.disk.refuseIfFull(); errno != 0 {
		return nil, errno
	}
	i.node.link(name, n)
	return i.child(ctx, n, out), 0
}

func (i *inode) Mkdir(ctx context.Context, name string, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer i.lock()()
	return i.add(ctx, name, i.disk.newNode(true), out)
}

func (i *inode) Create(ctx context.Context, name string, _, _ uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	defer i.lock()()
	created, errno := i.add(ctx, name, i.disk.newNode(false), out)
	return created, nil, 0, errno
}

func (i *inode) Link(ctx context.Context, target fs.InodeEmbedder, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	defer i.lock()()
	return i.add(ctx, name, target.(*inode).node, out)
}

func (i *inode) Unlink(_ context.Context, name string) syscall.Errno {
	defer i.lock()()
	if n := i.node.cached.entries[name]; n != nil && len(n.cached.entries) > 0 {
		return syscall.ENOTEMPTY
	}
	i.node.unlink(name)
	return 0
}

func (i *inode) Rmdir(ctx context.Context, name string) syscall.Errno { return i.Unlink(ctx, name) }

// Rename works only within a directory, which is all that Berth needs.
func (i *inode) Rename(_ context.Context, from string, parent fs.InodeEmbedder, to string, _ uint32) syscall.Errno {
	defer i.lock()()
	if parent.(*inode).node != i.node {
		return syscall.EXDEV
	}
	i.node.rename(from, to)
	return 0
}

// Open does not ask to keep the kernel's cache, so the file is read anew.
func (*inode) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) { return nil, 0, 0 }

func (i *inode) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	defer i.lock()()
	data := i.node.cached.data
	return fuse.ReadResultData(into[:copy(into, data[min(int(offset), len(data)):])]), 0
}

func (i *inode) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	defer i.lock()()
	if errno := i.disk.refuseIfFull(); errno != 0 {
		i.node.write(data[:len(data)/2/sectorBytes*sectorBytes], int(offset))
		return 0, errno
	}
	i.node.write(data, int(offset))
	return uint32(len(data)), 0
}

// Fsync serves directories too. It ignores interrupts, as a real disk does: Go's runtime sends signals all the time.
func (i *inode) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	return i.disk.sync(i.node, i.Path(i.Root()))
}

func (i *inode) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	defer i.lock()()
	var entries []fuse.DirEntry
	for _, name := range i.node.names() {
		n := i.node.cached.entries[name]
		entries = append(entries, fuse.DirEntry{Name: name, Mode: modeOf(n), Ino: n.id})
	}
	return fs.NewListDirStream(entries), 0
}
