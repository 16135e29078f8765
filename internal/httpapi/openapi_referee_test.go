package httpapi_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"github.com/berth/berth/api"
)

const streamType = "application/x-ndjson"

// referee holds real requests and answers to the strict document, and notes which successes it has seen.
type referee struct {
	t        *testing.T
	document *openapi3.T
	router   routers.Router
	seen     map[string]bool // by "METHOD PATH STATUS"
}

func newReferee(t *testing.T) *referee {
	document := loadStrictDocument()
	document.Servers = nil // or the router would want the default port
	return &referee{t, document, must(gorillamux.NewRouter(document)), map[string]bool{}}
}

func (r *referee) wantEverySuccessSeen() {
	for route, operation := range operationsOf(r.document) {
		for status := range operation.Responses.Map() {
			if status[0] == '2' && !r.seen[route+" "+status] {
				r.t.Errorf("the scenario never got %s from %s", status, route)
			}
		}
	}
}

// refereed is a caller whose every exchange is checked.
type refereed struct {
	*referee
	caller *caller
}

type answer struct {
	http.Header
	body []byte
}

func decoded[T any](a answer) (value T) {
	if err := json.Unmarshal(a.body, &value); err != nil {
		panic(err)
	}
	return value
}

// gets takes the status or problem code that is due, "METHOD PATH", and headers in pairs.
func (c refereed) gets(want any, route, body string, headers ...string) answer {
	c.t.Helper()
	input, response := c.open(want, route, body, headers...)
	defer response.Body.Close()
	got := answer{response.Header, must(io.ReadAll(response.Body))}
	var outcome any = response.StatusCode
	if response.StatusCode >= http.StatusBadRequest {
		p := decoded[api.Problem](got)
		if outcome = p.Code; p.Status != response.StatusCode || codesOf(input.Route.Operation)[p.Code] != p.Status {
			c.t.Errorf("%s: openapi.yaml does not explain %d %s", route, response.StatusCode, p.Code)
		}
	}
	if outcome != want {
		c.t.Fatalf("%s %.80s: got %v, want %v: %.300s", route, body, outcome, want, got.body)
	}
	c.checkAnswer(input, response, got.body)
	return got
}

// follow returns a function that waits for the next line of an event stream.
func (c refereed) follow(query string) (next func() api.Revision) {
	input, response := c.open(http.StatusOK, "GET /v1/events?follow=true&"+query, "")
	c.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func() api.Revision {
		line := must(lines.ReadBytes('\n'))
		c.checkAnswer(input, response, line)
		return decoded[api.Revision](answer{body: line})
	}
}

func (c refereed) open(want any, route, body string, headers ...string) (*openapi3filter.RequestValidationInput, *http.Response) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.caller.base+path, strings.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	found, pathParameters, err := c.router.FindRoute(request)
	if err != nil {
		c.t.Fatalf("%s: %v", route, err)
	}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: found, PathParams: pathParameters, Options: &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true, RejectWhenRequestBodyNotSpecified: true,
		ExcludeReadOnlyValidations: true, // what was read may be written back
	}}
	if want != api.CodeInvalid && want != api.CodeTooLarge {
		c.checkRequest(input)
	}
	if c.caller.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.caller.token)
	}
	return input, must(c.caller.transport.RoundTrip(request))
}

func (r *referee) checkRequest(input *openapi3filter.RequestValidationInput) {
	r.t.Helper()
	request, operation := input.Request, input.Route.Operation
	for name := range request.Header {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInHeader, name) == nil {
			r.t.Errorf("%s: openapi.yaml lacks the request header %s", operation.OperationID, name)
		}
	}
	if body := operation.RequestBody; body != nil {
		request.Header.Set("Content-Type", slices.Sorted(maps.Keys(body.Value.Content))[0])
	}
	if err := openapi3filter.ValidateRequest(r.t.Context(), input); err != nil {
		r.t.Errorf("%s: %v", operation.OperationID, err)
	}
}

// ordinaryHeaders are HTTP's own, or speak to a browser.
var ordinaryHeaders = []string{
	"Accept-Ranges", "Cache-Control", "Connection", "Content-Length", "Content-Security-Policy", "Content-Type", "Date", "X-Content-Type-Options",
}

func (r *referee) checkAnswer(input *openapi3filter.RequestValidationInput, response *http.Response, body []byte) {
	r.t.Helper()
	operation := input.Route.Operation
	r.seen[input.Route.Method+" "+input.Route.Path+" "+strconv.Itoa(response.StatusCode)] = true
	if documented := operation.Responses.Status(response.StatusCode); documented != nil && response.StatusCode < http.StatusBadRequest {
		known := slices.AppendSeq(slices.Clone(ordinaryHeaders), maps.Keys(documented.Value.Headers))
		for name := range response.Header {
			if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
				r.t.Errorf("%s: openapi.yaml lacks the response header %s", operation.OperationID, name)
			}
		}
	}
	values := [][]byte{body}
	if response.Header.Get("Content-Type") == streamType {
		values = slices.Collect(bytes.Lines(body))
	}
	for _, value := range values {
		checked := &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}
		if err := openapi3filter.ValidateResponse(r.t.Context(), checked.SetBodyBytes(value)); err != nil {
			r.t.Errorf("%s: %.600v", operation.OperationID, err)
		}
	}
}

func init() { openapi3filter.RegisterBodyDecoder(streamType, openapi3filter.JSONBodyDecoder) }
