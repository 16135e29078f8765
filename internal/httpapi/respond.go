package httpapi

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"
	streamType  = "application/x-ndjson"

	// writeTimeout drops a caller that has stopped reading.
	writeTimeout    = 30 * time.Second
	listBufferBytes = 32 << 10
)

// encoding replaces invalid UTF-8, which an error about bad input may quote.
var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// abandoned returns an error if the call is a read whose caller has hung up. A write is answered
// regardless, since its caller may only have closed its own half of the connection.
func (c *call) abandoned() error {
	if c.r.Method != http.MethodGet {
		return nil
	}
	return c.r.Context().Err()
}

// Write gives each piece of an answer its own deadline, so a long one may take as long as it needs.
func (c *call) Write(p []byte) (int, error) {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(writeTimeout)) // a dead connection fails the write
	return c.w.Write(p)
}

// Flush sends what has been written so far.
func (c *call) Flush() error { return http.NewResponseController(c.w).Flush() }

func (c *call) begin(status int, contentType string) {
	header := c.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("X-Content-Type-Options", "nosniff")
	c.w.WriteHeader(status)
}

func (c *call) send(status int, contentType string, body []byte) {
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		c.w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="berth"`)
	}
	c.begin(status, contentType)
	_, _ = c.Write(body) // a caller that has gone needs no answer
}

func (c *call) respond(status int, value any) error {
	body, err := json.Marshal(value, encoding)
	if err == nil {
		c.send(status, jsonType, append(body, '\n'))
	}
	return err
}

func (c *call) refuse(p *api.Problem) {
	body, _ := json.Marshal(p, encoding) // a problem holds nothing that can fail to encode
	send := func() { c.send(p.Status, problemType, append(body, '\n')) }
	if c.r.ContentLength != 0 && !c.bodyEnded {
		c.answerEarly(send)
	} else {
		send()
	}
}

// refusedBodyWait is how long a caller that has been refused may go on sending.
const refusedBodyWait = 10 * time.Second

// answerEarly sends an answer without waiting for a large body. It then reads on for a while, since a
// caller that is still sending would otherwise see only a reset. A small body is left to net/http,
// which reads it first and keeps the connection.
func (c *call) answerEarly(send func()) {
	connection := http.NewResponseController(c.w)
	_ = connection.SetReadDeadline(time.Now().Add(refusedBodyWait)) // a dead connection fails the read
	if c.r.ContentLength > 0 && c.r.ContentLength <= smallBodyBytes {
		send()
		return
	}
	c.w.Header().Set("Connection", "close")
	_ = connection.EnableFullDuplex() // HTTP/1 always allows it
	send()
	if connection.Flush() == nil {
		_, _ = io.CopyN(io.Discard, c.r.Body, 2*maxApplyBodyBytes)
	}
}

func (c *call) setETag(revision uint64) { c.w.Header().Set("ETag", fmt.Sprintf(`"%d"`, revision)) }

// respondWithList streams a list, so that its memory does not grow with its length.
func respondWithList[T any](c *call, revision uint64, items iter.Seq[T]) error {
	return respondWithListOf(c, "", revision, items)
}

// respondWithListOf also names the cluster, if one is given.
func respondWithListOf[T any](c *call, cluster string, revision uint64, items iter.Seq[T]) error {
	c.begin(http.StatusOK, jsonType)
	out := bufio.NewWriterSize(c, listBufferBytes)
	if fmt.Fprintf(out, `{"revision":%d,`, revision); cluster != "" {
		fmt.Fprintf(out, `"cluster":%q,`, cluster) // an id is plain ASCII
	}
	fmt.Fprint(out, `"items":[`)
	separator := ""
	for item := range items {
		_, _ = out.WriteString(separator) // a failure is remembered, and ends the next write
		if json.MarshalWrite(out, &item, encoding) != nil {
			panic(http.ErrAbortHandler) // the caller must not take part of a list for all of it
		}
		separator = ","
	}
	if err := c.abandoned(); err != nil { // the items may have stopped early
		return err
	}
	_, _ = out.WriteString("]}\n")
	_ = out.Flush()
	return nil
}
