package integration

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/berth/berth/internal/localcluster"
)

// surface is what a program can depend on in one build, as lines that must still hold in the next.
type surface map[string]bool

func (s surface) add(parts ...any) { s[strings.TrimSpace(fmt.Sprintln(parts...))] = true }

// lostIn names what a later build lacks. A surface below some size was not read properly.
func (s surface) lostIn(later surface, atLeast int) error {
	if len(s) < atLeast {
		return fmt.Errorf("found only %d items in the last release", len(s))
	}
	var lost []error
	for _, line := range slices.Sorted(maps.Keys(s)) {
		if !later[line] {
			lost = append(lost, errors.New("this has gone since the last release: "+line))
		}
	}
	return errors.Join(lost[:min(len(lost), 50)]...)
}

func TestNoRouteFieldOrMetricHasGone(t *testing.T) {
	t.Parallel()
	old, current := startMixed(t, []string{released(t, "berth")}), startCluster(t, 1)
	if err := old.apiSurface().lostIn(current.apiSurface(), 1000); err != nil {
		t.Error(err)
	}
	for _, c := range []*cluster{old, current} { // some series appear only with their first sample
		c.declare("h1")
		c.berth("place", "web")
	}
	metrics := old.metricSurface()
	current.await(func() error { return metrics.lostIn(current.metricSurface(), 50) })
}

func TestNoCommandOrFlagHasGone(t *testing.T) {
	t.Parallel()
	old, current := surface{}, surface{}
	old.addCommand(t, released(t, "berth"))
	current.addCommand(t, binary)
	check(t, old.lostIn(current, 300))
}

// apiSurface reads the OpenAPI document that the server gives out. The tests of internal/httpapi hold
// the server to that document.
func (c *cluster) apiSurface() surface {
	_, text, err := send(c.ctx, c.Servers[0], "GET", "/v1/openapi.yaml", "")
	check(c.t, err)
	s := surface{}
	for path, item := range must(openapi3.NewLoader().LoadFromData([]byte(text)))(c.t).Paths.Map() {
		for method, op := range item.Operations() {
			route := method + " " + path
			s.add(route, "is", op.OperationID)
			for _, p := range slices.Concat(item.Parameters, op.Parameters) {
				s.addSchema(fmt.Sprintf("%s %s %s", route, p.Value.In, p.Value.Name), p.Value.Schema)
			}
			if op.RequestBody != nil {
				s.addContent(route+" request", op.RequestBody.Value.Content)
			}
			for status, response := range op.Responses.Map() {
				s.addContent(route+" "+status, response.Value.Content)
				for name, header := range response.Value.Headers {
					s.addSchema(route+" "+status+" header "+name, header.Value.Schema)
				}
			}
		}
	}
	return s
}

func (s surface) addContent(where string, content openapi3.Content) {
	s.add(where)
	for mediaType, media := range content {
		s.addSchema(where+" "+mediaType+" ", media.Schema)
	}
}

// addSchema names each field by its path from the route, so a schema may be renamed or split.
func (s surface) addSchema(where string, ref *openapi3.SchemaRef, outer ...*openapi3.Schema) {
	if ref == nil || slices.Contains(outer, ref.Value) {
		return
	}
	schema := ref.Value
	outer = append(slices.Clip(outer), schema)
	s.add(where)
	for _, kind := range schema.Type.Slice() {
		s.add(where, "of type", kind)
	}
	extensible, _ := schema.Extensions["x-extensible-enum"].([]any)
	for _, value := range slices.Concat(schema.Enum, extensible) {
		s.add(where, "with the value", value)
	}
	for name, field := range schema.Properties {
		s.addSchema(where+"."+name, field, outer...)
	}
	s.addSchema(where+"[]", schema.Items, outer...)
	s.addSchema(where+".*", schema.AdditionalProperties.Schema, outer...)
	for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf) {
		s.addSchema(where, part, outer...)
	}
}

var (
	metricTypeLine = regexp.MustCompile(`(?m)^# TYPE berth_.*$`)
	metricLabels   = regexp.MustCompile(`(?m)^(berth_\w+)\{(.*)\} `)
	metricLabel    = regexp.MustCompile(`(\w+)=("[^"]*")`)
)

func (c *cluster) metricSurface() surface {
	s, text := surface{}, c.exposition(c.Servers[0])
	for _, line := range metricTypeLine.FindAllString(text, -1) {
		s.add(line)
	}
	for _, series := range metricLabels.FindAllStringSubmatch(text, -1) {
		for _, label := range metricLabel.FindAllStringSubmatch(series[2], -1) {
			s.add(series[1], "with the label", label[1])
			if !strings.HasSuffix(series[1], "_info") { // whose labels describe the build
				s.add(series[1], "with", label[0])
			}
		}
	}
	return s
}

var (
	helpFlag     = regexp.MustCompile(`^ +(?:(-\w), )?(--[\w-]+)( \S)?`)
	helpVariable = regexp.MustCompile(`\[\$(\w+)\]`)
)

// addCommand reads a command's help, and then that of each command that it lists.
func (s surface) addCommand(t *testing.T, build string, words ...string) {
	cmd := exec.CommandContext(t.Context(), build, append(slices.Clip(words), "--help")...)
	cmd.Env = localcluster.CleanEnvironment()
	_, help, _ := strings.Cut(string(must(cmd.Output())(t)), "Usage:\n")
	command, section := strings.Join(append([]string{"berth"}, words...), " "), "Usage:"
	s.add(command)
	for line := range strings.Lines(help) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
		case line[0] != ' ':
			section = strings.TrimSpace(line)
		case section == "Usage:", section == "Examples:":
		case section == "Aliases:":
			for _, alias := range fields {
				s.add(command, "with the alias", strings.TrimSuffix(alias, ","))
			}
		case strings.HasSuffix(section, "Flags:"):
			s.addFlag(command, line)
		default:
			s.addCommand(t, build, append(slices.Clip(words), fields[0])...)
		}
	}
}

func (s surface) addFlag(command, line string) {
	flag := helpFlag.FindStringSubmatch(line)
	if flag == nil {
		return // the rest of a long description
	}
	short, long, takesValue := flag[1], flag[2], flag[3] != ""
	if takesValue {
		long += " VALUE"
	}
	s.add(command, long)
	s.add(command, long, short)
	if variable := helpVariable.FindStringSubmatch(line); variable != nil {
		s.add(command, long, "from", variable[1])
	}
}
