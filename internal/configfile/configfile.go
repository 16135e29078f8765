// Package configfile reads a file of settings: a YAML map whose keys are the names of flags.
package configfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/textfile"
)

// Setting is one key and what it is set to.
type Setting struct {
	Key  string
	Line int
	// Value is a single value. Items is not nil for a list, or for a map, whose entries become KEY=VALUE.
	Value string
	Items []string
}

// File is the settings of one file, in order.
type File struct {
	Path     string
	Settings []Setting
}

// Read reads a file of settings. The caller checks that the keys are known.
func Read(path string) (*File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	settings, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", path, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return &File{path, settings}, nil
}

// Value returns a key's single value, or "".
func (f *File) Value(key string) string {
	if i := slices.IndexFunc(f.Settings, func(s Setting) bool { return s.Key == key }); i >= 0 {
		return f.Settings[i].Value
	}
	return ""
}

// Resolve makes a path start from the file's folder, so that the folder can be moved whole.
func (f *File) Resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Path), path)
}

func parse(text []byte) (settings []Setting, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return settings, nil
		} else if err != nil {
			return nil, err
		}
		switch root := document.Content[0]; {
		case isNull(root):
		case settings != nil:
			return nil, errorAt(root, "a second document begins here; keep all the settings in one")
		case root.Kind != yaml.MappingNode:
			return nil, errorAt(root, "settings are written one to a line, as in 'name: s1'")
		default:
			if settings, err = parseSettings(root); err != nil {
				return nil, err
			}
		}
	}
}

func parseSettings(root *yaml.Node) (settings []Setting, err error) {
	err = eachEntry(root, func(key, value *yaml.Node) (err error) {
		s := Setting{Key: key.Value, Line: key.Line}
		switch {
		case isNull(value):
			return errorAt(key, "%.64q has no value; give it one, or leave it out", key.Value)
		case value.Kind == yaml.AliasNode:
			return errorAt(key, "%.64q is set to an alias; write the value out", key.Value)
		case value.Kind == yaml.ScalarNode:
			s.Value = value.Value
		default:
			s.Items, err = parseItems(value)
		}
		settings = append(settings, s)
		return err
	})
	return settings, err
}

func parseItems(collection *yaml.Node) ([]string, error) {
	items := []string{}
	add := func(prefix string, item *yaml.Node) error {
		switch {
		case item.Kind != yaml.ScalarNode:
			return errorAt(item, "an item must be a single value, written out")
		case isNull(item):
			items = append(items, prefix)
		default:
			items = append(items, prefix+item.Value)
		}
		return nil
	}
	if collection.Kind == yaml.MappingNode {
		err := eachEntry(collection, func(key, value *yaml.Node) error {
			if strings.Contains(key.Value, "=") {
				return errorAt(key, "the key %.64q cannot hold '='", key.Value)
			}
			return add(key.Value+"=", value)
		})
		return items, err
	}
	for _, item := range collection.Content {
		if err := add("", item); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func eachEntry(mapping *yaml.Node, visit func(key, value *yaml.Node) error) error {
	lines := map[string]int{}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key := entry[0]
		if key.Kind != yaml.ScalarNode {
			return errorAt(key, "a key must be a single word")
		}
		if line, repeated := lines[key.Value]; repeated {
			return errorAt(key, "%.64q is also set on line %d", key.Value, line)
		}
		lines[key.Value] = key.Line
		if err := visit(key, entry[1]); err != nil {
			return err
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func errorAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}
