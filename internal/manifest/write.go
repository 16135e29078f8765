package manifest

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/berth/berth/internal/manifest/internal/source"
)

// WriteYAML writes each value as one YAML document, with the fields that it has in JSON and in
// their order. Load reads hosts, workloads and lists of them back unchanged.
func WriteYAML(w io.Writer, objects ...any) error {
	var document strings.Builder
	for i, object := range objects {
		document.Reset()
		if i > 0 {
			document.WriteString("---\n")
		}
		if err := encodeYAML(&document, object); err != nil {
			return fmt.Errorf("write %T as YAML: %w", object, err)
		}
		if _, err := io.WriteString(w, document.String()); err != nil {
			return err
		}
	}
	return nil
}

func encodeYAML(w io.Writer, object any) error {
	data, err := json.Marshal(object)
	if err != nil {
		return err
	}
	values, err := source.ParseJSON(&source.File{Name: "JSON", Text: string(data)})
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(toYAML(values[0])); err != nil {
		return err
	}
	return encoder.Close()
}

func toYAML(n *source.Node) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	switch n.Kind {
	case source.String:
		return yamlString(n.Text)
	case source.List:
		y.Kind = yaml.SequenceNode
		for _, item := range n.Items {
			y.Content = append(y.Content, toYAML(item))
		}
	case source.Map:
		y.Kind = yaml.MappingNode
		for _, f := range n.Fields {
			y.Content = append(y.Content, yamlString(f.Key), toYAML(f.Value))
		}
	default:
	}
	return y
}

// notText is what the library would leave bare and a YAML 1.1 reader take for a boolean, a number
// in base 60 or a merge.
var notText = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?[0-9_]+(:[0-9_]+)+(\.[0-9_]*)?)$`)

func yamlString(text string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if notText.MatchString(text) || source.IsJSONNumber(text) || strings.ContainsAny(text, source.CurlyQuotes) ||
		strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}
