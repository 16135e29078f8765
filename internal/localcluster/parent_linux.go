package localcluster

import "syscall"

// dieWithParent leaves nothing running even if the test or demo is itself killed.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
