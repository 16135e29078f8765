//go:build !linux

package run

func hugePager([]byte) func() { return func() {} }
