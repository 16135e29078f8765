//go:build !linux

package disk

import "errors"

// Mount works only on Linux.
func (*Disk) Mount(string) (path string, unmount func(), err error) {
	return "", nil, errors.New("it needs Linux")
}
