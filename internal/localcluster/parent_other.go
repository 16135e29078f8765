//go:build !linux

package localcluster

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
