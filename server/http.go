package server

import (
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// headerTimeout also bounds a TLS handshake.
	headerTimeout  = 10 * time.Second
	bodyTimeout    = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10

	handshakeWarningEvery = time.Minute
)

// newHTTPServer returns a server that must be given a listener from limitConnections.
func newHTTPServer(handler http.Handler, logger hclog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ConnState: noteState, ErrorLog: log.New(&httpLog{logger: logger}, "", 0),
	}
}

// httpLog passes on net/http's error lines, which come one at a time. Anyone can cause a failed
// handshake, so those are rate-limited.
type httpLog struct {
	logger hclog.Logger
	warned time.Time
}

func (w *httpLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	switch from, isHandshake := strings.CutPrefix(text, "http: TLS handshake error from "); {
	case !isHandshake:
		w.logger.Warn(text)
	case time.Since(w.warned) < handshakeWarningEvery || strings.HasSuffix(from, "EOF"):
		w.logger.Debug("a TLS handshake failed", "from", hclog.Quote(from))
	default:
		w.warned = time.Now()
		w.logger.Warn("a TLS handshake failed; others in the next minute are logged at debug level", "from", hclog.Quote(from))
	}
	return len(line), nil
}
