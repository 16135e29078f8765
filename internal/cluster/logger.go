package cluster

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
	stream *streamLayer

	mu       sync.Mutex
	lastSaid map[string]time.Time
}

func (c *Cluster) raftLogger() hclog.Logger {
	return &raftLogger{Logger: c.config.Logger.Named("raft"), stream: c.stream, lastSaid: map[string]time.Time{}}
}

func (l *raftLogger) Info(message string, args ...any)  { l.Debug(message, args...) }
func (l *raftLogger) Warn(message string, args ...any)  { l.Log(l.levelFor(message), message, args...) }
func (l *raftLogger) Error(message string, args ...any) { l.Log(l.levelFor(message), message, args...) }

// levelFor is never Error: Raft rides out what it complains of, and Config.Stop reports the rest.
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
