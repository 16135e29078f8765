package rancher

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
	"time"

	"github.com/berth/berth/internal/manifest/internal/source"
)

const (
	maxTemplateBytes = 1 << 20
	maxRenderedBytes = 4 << 20
	maxRenderSteps   = 1_000_000
	maxRenderTime    = 2 * time.Second
	// maxTemplateCalls bounds the stack of a template that calls itself.
	maxTemplateCalls = 1000

	// A mark is written on its own, just ahead of text: lineMark and the line that the text is
	// from, or callMark. No file holds a NUL, and any other write that has one is refused.
	lineMark = "\x00L"
	callMark = "\x00C"
)

var templateMessage = regexp.MustCompile(`(?s)^template: file:(\d+)(?::\d+)?: (?:executing "[^"]*" )?(.*)`)

// templateData is what Rancher gave to templates.
type templateData struct {
	Values      map[string]string
	Stack       struct{ Name string }
	Environment struct{ Name string }
	Release     struct{ Version, PreviousVersion string }
}

// render runs a file as a Go template. The result knows which line of the file each of its lines
// came from, so that messages point at what the user can edit.
func render(f *source.File, stack string, values map[string]string) (*source.File, error) {
	if !strings.Contains(f.Text, "{{") || strings.HasPrefix(strings.TrimSpace(f.Text), "# notemplating") {
		return f, nil
	}
	if len(f.Text) > maxTemplateBytes {
		return nil, f.At(0).Errorf("a template is larger than the limit of %d MiB", maxTemplateBytes>>20)
	}
	r := &renderer{line: 1, deadline: time.Now().Add(maxRenderTime)}
	t, err := template.New("file").Option("missingkey=zero").Funcs(r.functions()).Parse(f.Text)
	if err == nil {
		m := newMarker(f.Text)
		for _, defined := range t.Templates() {
			m.mark(defined.Root)
			defined.Root.Nodes = append([]parse.Node{textNode(callMark)}, defined.Root.Nodes...)
		}
		data := templateData{Values: values}
		data.Stack.Name, data.Environment.Name = stack, "Default"
		err = t.Execute(r, data)
	}
	if err == nil {
		return &source.File{Name: f.Name, Text: r.text.String(), Origins: r.origins}, nil
	}
	if parts := templateMessage.FindStringSubmatch(err.Error()); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		return nil, f.At(line).Errorf("template: %.300s", parts[2])
	}
	return nil, f.At(r.line).Errorf("template: %w", err)
}

// marker adds marks to a parsed template. Besides giving lines, they make every turn of a loop
// write something, which is the only way to stop a template that is running.
type marker struct {
	lineAt []int // by byte offset
}

func newMarker(text string) marker {
	m := marker{lineAt: make([]int, len(text)+1)}
	m.lineAt[0] = 1
	for i := range len(text) {
		if m.lineAt[i+1] = m.lineAt[i]; text[i] == '\n' {
			m.lineAt[i+1]++
		}
	}
	return m
}

func textNode(text string) parse.Node {
	return &parse.TextNode{NodeType: parse.NodeText, Text: []byte(text)}
}

func (m marker) at(offset parse.Pos) parse.Node {
	return textNode(lineMark + strconv.Itoa(m.lineAt[min(int(offset), len(m.lineAt)-1)]))
}

func (m marker) mark(list *parse.ListNode) {
	if list == nil {
		return
	}
	marked := []parse.Node{m.at(list.Pos)}
	for _, node := range list.Nodes {
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.TextNode:
			offset := node.Pos
			for line := range bytes.Lines(node.Text) {
				marked = append(marked, m.at(offset), textNode(string(line)))
				offset += parse.Pos(len(line))
			}
			continue
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		}
		m.mark(branch.List)
		m.mark(branch.ElseList)
		marked = append(marked, m.at(node.Position()), node)
	}
	list.Nodes = marked
}

// renderer takes a template's output and holds it to its limits.
type renderer struct {
	text     strings.Builder
	origins  []int
	midLine  bool
	line     int
	steps    int
	calls    int
	built    int // the bytes that functions have taken and returned
	deadline time.Time
}

func (r *renderer) step() error {
	if r.steps++; r.steps > maxRenderSteps || time.Now().After(r.deadline) {
		return fmt.Errorf("it runs for more than the limit of %d steps or %s", maxRenderSteps, maxRenderTime)
	}
	return nil
}

func (r *renderer) Write(p []byte) (int, error) {
	if digits, ok := bytes.CutPrefix(p, []byte(lineMark)); ok {
		if line, err := strconv.Atoi(string(digits)); err == nil {
			r.line = line
			return len(p), r.step()
		}
	}
	switch {
	case string(p) == callMark:
		if r.calls++; r.calls > maxTemplateCalls {
			return 0, fmt.Errorf("it calls templates more often than the limit of %d", maxTemplateCalls)
		}
		return len(p), nil
	case bytes.IndexByte(p, 0) >= 0:
		return 0, errors.New("it writes a NUL")
	case r.text.Len()+len(p) > maxRenderedBytes:
		return 0, fmt.Errorf("its output is larger than the limit of %d MiB", maxRenderedBytes>>20)
	}
	for line := range bytes.Lines(p) {
		if !r.midLine {
			r.origins = append(r.origins, r.line)
		}
		r.midLine = line[len(line)-1] != '\n'
	}
	return r.text.Write(p)
}
