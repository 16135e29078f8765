package httpapi_test

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/httpapi"
	"github.com/berth/berth/internal/problem"
)

// openEnum lists a string's values without making a generated client refuse those of a later release.
const openEnum = "x-extensible-enum"

func loadDocument() *openapi3.T { return must(openapi3.NewLoader().LoadFromFile("openapi.yaml")) }

// loadStrictDocument takes away the room that the document leaves for later releases.
func loadStrictDocument() *openapi3.T {
	document := loadDocument()
	for _, ref := range document.Components.Schemas {
		schema := ref.Value
		if values, isOpen := schema.Extensions[openEnum]; isOpen {
			schema.Enum = values.([]any)
		}
		if len(schema.Properties) > 0 {
			schema.AdditionalProperties.Has = new(false)
		}
	}
	return document
}

// operationsOf returns the operations by "METHOD PATH".
func operationsOf(document *openapi3.T) map[string]*openapi3.Operation {
	operations := map[string]*openapi3.Operation{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			operations[method+" "+path] = operation
		}
	}
	return operations
}

func wantSame(t *testing.T, what string, documented, actual []string) {
	t.Helper()
	for _, item := range actual {
		if !slices.Contains(documented, item) {
			t.Errorf("%s: openapi.yaml lacks %s", what, item)
		}
	}
	for _, item := range documented {
		if !slices.Contains(actual, item) {
			t.Errorf("%s: only openapi.yaml has %s", what, item)
		}
	}
}

func TestDocumentAndItsExamplesAreValid(t *testing.T) {
	for _, document := range []*openapi3.T{loadDocument(), loadStrictDocument()} {
		if err := document.Validate(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for route, operation := range operationsOf(loadDocument()) {
		if operation.OperationID == "" || operation.Summary == "" || len(operation.Tags) != 1 {
			t.Errorf("%s needs an id, a summary and a tag", route)
		}
	}
}

func TestDocumentLeavesRoomForLaterReleases(t *testing.T) {
	document := loadDocument()
	for name, ref := range document.Components.Schemas {
		if others := ref.Value.AdditionalProperties.Has; others != nil && !*others || ref.Value.Enum != nil {
			t.Errorf("a client would refuse a new field or value of %s", name)
		}
		for field, property := range ref.Value.Properties {
			if property.Value.Enum != nil && field != "kind" {
				t.Errorf("a client would refuse a new value of %s.%s; use %s", name, field, openEnum)
			}
		}
	}
	for route, operation := range operationsOf(document) {
		if operation.Responses.Default() == nil {
			t.Errorf("a client would not know what to do with a new status from %s", route)
		}
	}
}

// Without the mark, a generated Go client sends null for each field that is not set, and so resets it.
func TestDocumentKeepsUnsetFieldsOutOfPatches(t *testing.T) {
	for name, ref := range loadDocument().Components.Schemas {
		for field, property := range ref.Value.Properties {
			if property.Value.Nullable && property.Value.Extensions["x-omitempty"] != true {
				t.Errorf("%s.%s is nullable, and needs x-omitempty", name, field)
			}
		}
	}
}

var rolesLine = regexp.MustCompile(`(?m)^Roles: (.*)\.$`)

func TestDocumentHasEveryRouteWithItsParametersAndRoles(t *testing.T) {
	operations, routes := operationsOf(loadDocument()), httpapi.RouteTerms()
	// What servers say to each other is no contract.
	maps.DeleteFunc(routes, func(route string, _ httpapi.Terms) bool { return strings.Contains(route, " /internal/") })
	wantSame(t, "routes", slices.Sorted(maps.Keys(operations)), slices.Sorted(maps.Keys(routes)))

	for route, operation := range operations {
		var parameters, roles []string
		for _, p := range operation.Parameters {
			if p.Value.In == openapi3.ParameterInQuery {
				parameters = append(parameters, p.Value.Name)
			}
		}
		if line := rolesLine.FindStringSubmatch(operation.Description); line != nil {
			roles = strings.Split(line[1], ", ")
		}
		wantSame(t, "parameters of "+route, parameters, routes[route].Parameters)
		wantSame(t, "roles of "+route, roles, routes[route].Roles)
		if public := operation.Security != nil && len(*operation.Security) == 0; public != routes[route].Public {
			t.Errorf("openapi.yaml is wrong about whether %s needs a token", route)
		}
	}
}

var (
	ownCode    = regexp.MustCompile("(?m)^(?:- )?`([a-z-]+)`:")
	commonCode = regexp.MustCompile("([45][0-9][0-9]) `([a-z-]+)`")
)

// codesOf returns the problems that an operation's responses explain, each with its status.
func codesOf(operation *openapi3.Operation) map[api.Code]int {
	codes := map[api.Code]int{}
	for key, response := range operation.Responses.Map() {
		if status, err := strconv.Atoi(key); err == nil {
			for _, match := range ownCode.FindAllStringSubmatch(*response.Value.Description, -1) {
				codes[api.Code(match[1])] = status
			}
			continue
		}
		// Only the list: the text after it is about requests that reach no operation.
		for line := range strings.Lines(*response.Value.Description) {
			if match := commonCode.FindStringSubmatch(line); match != nil && strings.HasPrefix(line, "- ") {
				codes[api.Code(match[2])] = must(strconv.Atoi(match[1]))
			}
		}
	}
	return codes
}

func TestDocumentExplainsEveryCodeUnderItsStatus(t *testing.T) {
	explained := []string{string(api.CodeMethodNotAllowed)} // which comes from no operation
	document := loadDocument()
	for route, operation := range operationsOf(document) {
		for code, status := range codesOf(operation) {
			if explained = append(explained, string(code)); status != problem.New(code, "").Status {
				t.Errorf("%s: %s does not come with %d", route, code, status)
			}
		}
	}
	wantSame(t, "explained codes", explained, valuesOf(document.Components.Schemas["Code"].Value))
}

func valuesOf(schema *openapi3.Schema) (values []string) {
	listed, _ := schema.Extensions[openEnum].([]any)
	for _, value := range listed {
		values = append(values, value.(string))
	}
	return values
}
