// Package problem builds error answers. It is the one place where codes meet HTTP statuses.
package problem

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

var statuses = map[api.Code]int{
	api.CodeInvalid:            http.StatusBadRequest,
	api.CodeUnauthorized:       http.StatusUnauthorized,
	api.CodeForbidden:          http.StatusForbidden,
	api.CodeNotFound:           http.StatusNotFound,
	api.CodeMethodNotAllowed:   http.StatusMethodNotAllowed,
	api.CodeNoFit:              http.StatusConflict,
	api.CodeWouldStrand:        http.StatusConflict,
	api.CodeExists:             http.StatusConflict,
	api.CodeMoved:              http.StatusConflict,
	api.CodeBlocked:            http.StatusConflict,
	api.CodeOverQuota:          http.StatusConflict,
	api.CodeCloned:             http.StatusConflict,
	api.CodeNameTaken:          http.StatusConflict,
	api.CodeClusterFull:        http.StatusConflict,
	api.CodeWouldLoseQuorum:    http.StatusConflict,
	api.CodePeerUnfit:          http.StatusConflict,
	api.CodeOldServers:         http.StatusConflict,
	api.CodeLastAdmin:          http.StatusConflict,
	api.CodeGone:               http.StatusGone,
	api.CodePreconditionFailed: http.StatusPreconditionFailed,
	api.CodeTooLarge:           http.StatusRequestEntityTooLarge,
	api.CodeKeyReused:          http.StatusUnprocessableEntity,
	api.CodeBusy:               http.StatusTooManyRequests,
	api.CodeInternal:           http.StatusInternalServerError,
	api.CodeNoQuorum:           http.StatusServiceUnavailable,
	api.CodeUnknown:            http.StatusServiceUnavailable,
}

// New returns a problem with a code and a detail.
func New(code api.Code, format string, args ...any) *api.Problem {
	status := statuses[code]
	return &api.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// NotFound is the problem for a host, workload or placement that does not exist.
func NotFound(what, name string) *api.Problem {
	return New(api.CodeNotFound, "there is no %s %s", what, name)
}

// From returns the problem that an error is or wraps. Any other error is an internal one.
func From(err error) *api.Problem {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p
	}
	if bad, ok := errors.AsType[*spec.FieldError](err); ok {
		p := New(api.CodeInvalid, "%v", bad)
		p.Field = bad.Field
		return p
	}
	return New(api.CodeInternal, "%v", err)
}
