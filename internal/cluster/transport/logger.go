package transport

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const repeatAfter = 30 * time.Second

// raftLogger quietens Raft. Its progress reports become debug lines, and it makes each complaint
// once in a while, where a peer that is down would otherwise fill the log.
type raftLogger struct {
	hclog.Logger
	stream *Stream

	mu       sync.Mutex
	lastSaid map[string]time.Time
}

// RaftLogger returns a logger for Raft, which falls quiet once the stream is closed.
func (s *Stream) RaftLogger(logger hclog.Logger) hclog.Logger {
	return &raftLogger{Logger: logger.Named("raft"), stream: s, lastSaid: map[string]time.Time{}}
}

func (l *raftLogger) Info(message string, args ...any)  { l.Debug(message, args...) }
func (l *raftLogger) Warn(message string, args ...any)  { l.Log(l.levelFor(message), message, args...) }
func (l *raftLogger) Error(message string, args ...any) { l.Log(l.levelFor(message), message, args...) }

// levelFor is never Error: Raft recovers from what it logs, and a fault that stops the server is
// reported elsewhere.
func (l *raftLogger) levelFor(message string) hclog.Level {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Connections that fail as the server stops must not bury the reason that it stopped for.
	if l.stream.closed.Err() != nil || time.Since(l.lastSaid[message]) < repeatAfter {
		return hclog.Debug
	}
	l.lastSaid[message] = time.Now()
	return hclog.Warn
}
