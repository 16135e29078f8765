package docker

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/source"
)

const (
	maxValueBytes  = 64 << 10
	maxNestedBrace = 16
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*`)

// Expander puts variables into values. It is asked only for values that bear on placement, so the
// variables that hold secrets are neither needed nor read.
type Expander struct {
	Variables map[string]string
	Out       *source.Output
}

// Expand returns a scalar with its variables filled in, and warns of each that is not set.
func (e *Expander) Expand(n *source.Node, what string) (*source.Node, error) {
	text, err := n.AsText(what)
	if err != nil || !strings.Contains(text, "$") {
		return n, err
	}
	expanded := *n
	if expanded.Text, err = e.expand(n.Pos, text, 0); err != nil {
		return nil, n.Errorf("%s: %w", what, err)
	}
	return &expanded, nil
}

// Text is Expand for text, without the spaces around it.
func (e *Expander) Text(n *source.Node, what string) (string, error) {
	n, err := e.Expand(n, what)
	return strings.TrimSpace(n.Spelling()), err
}

// Count is Expand for a whole number. Null is zero.
func (e *Expander) Count(n *source.Node, what string) (int, error) {
	n, err := e.Expand(n, what)
	if err != nil {
		return 0, err
	}
	if !n.Is(source.Null) && n.Text == "" {
		return 0, n.Errorf("%s is empty; if it comes from a variable, set that with --env", what)
	}
	return n.AsCount(what)
}

func (e *Expander) expand(pos source.Pos, text string, depth int) (string, error) {
	if depth > maxNestedBrace {
		return "", fmt.Errorf("variables are nested deeper than the limit of %d", maxNestedBrace)
	}
	var b strings.Builder
	for b.Len() <= maxValueBytes {
		before, rest, found := strings.Cut(text, "$")
		b.WriteString(before)
		if !found {
			return b.String(), nil
		}
		switch name := variableName.FindString(rest); {
		case name != "":
			b.WriteString(e.lookUp(pos, name))
			text = rest[len(name):]
		case strings.HasPrefix(rest, "{"):
			end := closingBrace(rest)
			if end < 0 {
				return "", errors.New(`"${" is not closed`)
			}
			value, err := e.braced(pos, rest[1:end], depth)
			if err != nil {
				return "", err
			}
			b.WriteString(value)
			text = rest[end+1:]
		default:
			b.WriteByte('$')
			text = strings.TrimPrefix(rest, "$")
		}
	}
	return "", fmt.Errorf("the value grows past the limit of %d KiB", maxValueBytes>>10)
}

func closingBrace(text string) int {
	open := 0
	for i, r := range text {
		switch r {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

func (e *Expander) lookUp(pos source.Pos, name string) string {
	value, set := e.Variables[name]
	switch {
	case set:
	case name == "stack_name" || name == "service_name" || name == "project_name":
		e.Out.Warnf(pos, "the variable %s is not set, so it is read as empty; Rancher's macro is written $${%s}", name, name)
	default:
		e.Out.Warnf(pos, "the variable %.128s is not set, so it is read as empty", name)
	}
	return value
}

// braced evaluates what stands between "${" and "}".
func (e *Expander) braced(pos source.Pos, body string, depth int) (string, error) {
	name := variableName.FindString(body)
	if name != "" && name == body {
		return e.lookUp(pos, name), nil
	}
	value, set := e.Variables[name]
	rest, emptyIsUnset := strings.CutPrefix(body[len(name):], ":")
	if name == "" || rest == "" || !strings.ContainsAny(rest[:1], "-+?") {
		return "", fmt.Errorf("${%.64s} is not a variable; write $$ for a dollar sign", body)
	}
	set = set && (value != "" || !emptyIsUnset)
	switch operator := rest[0]; {
	case operator == '-' && !set, operator == '+' && set:
		return e.expand(pos, rest[1:], depth+1)
	case operator == '?' && !set:
		return "", fmt.Errorf("the variable %.128s is required: %.200s", name, rest[1:])
	}
	return value, nil
}
