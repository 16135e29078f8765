package main

import (
	"github.com/go-logr/logr"
	"github.com/hashicorp/go-hclog"
)

// klogSink puts what client-go logs into the bridge's own log and format.
type klogSink struct{ log hclog.Logger }

func (klogSink) Init(logr.RuntimeInfo)  {}
func (klogSink) Enabled(level int) bool { return level == 0 }

func (s klogSink) Info(_ int, message string, pairs ...any) { s.log.Info(message, pairs...) }

// Error only warns, since client-go tries again.
func (s klogSink) Error(err error, message string, pairs ...any) {
	s.log.With("error", err).Warn(message, pairs...)
}

func (s klogSink) WithValues(pairs ...any) logr.LogSink { return klogSink{s.log.With(pairs...)} }
func (s klogSink) WithName(string) logr.LogSink         { return s }
