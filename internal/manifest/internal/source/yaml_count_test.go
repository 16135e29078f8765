package source

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// checkCount compares the count of some text with the library's tree, and reports whether the text is valid.
func checkCount(t *testing.T, text string) bool {
	t.Helper()
	var values, deepest int
	var walk func(n *yaml.Node, depth int)
	walk = func(n *yaml.Node, depth int) {
		if deepest = max(deepest, depth); n.Kind != yaml.AliasNode && n.Kind != yaml.DocumentNode {
			values++
		}
		for _, below := range n.Content {
			walk(below, depth+1)
		}
	}
	f, err := Read("f", strings.NewReader(text))
	// What the library makes of a stray byte-order mark depends on where its buffer happens to start.
	if err != nil || strings.Contains(f.Text, byteOrderMark) {
		return false
	}
	got, countErr := countYAML(f)
	for decoder := yaml.NewDecoder(strings.NewReader(f.Text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false
		}
		walk(&document, 0)
	}
	if deepest <= MaxDepth && (countErr != nil || got != values) {
		t.Fatalf("%q: counted %d, %v; it has %d values", text, got, countErr, values)
	}
	return true
}

var yamlPieces = []string{
	"\n", "\n", "\n ", "\n  ", "\n    ", " ", "\t", "- ", "- ", "-", "? ", "?", ": ", ": ", ":", ":\n", "a", "a", "b: ", "é", ",", ", ", "[", "]", "{", "}",
	"[a, b]", "{a: b}", "'", "''", `"`, `\`, `"a: b"`, " #", "#", "|\n", ">-\n", "|2\n", "|", "&x ", "*x", "*x ", "!t ", "! ", "---", "\n---\n", "\n...\n",
	"%", "%YAML 1.1\n", "<<: ", "\u0085", "\u2028",
}

func TestCountAgreesWithTheLibrary(t *testing.T) {
	random, valid := rand.New(rand.NewPCG(1, 1)), 0
	const texts = 10_000
	for range texts {
		var text strings.Builder
		for range 1 + random.IntN(12) {
			text.WriteString(yamlPieces[random.IntN(len(yamlPieces))])
		}
		if checkCount(t, text.String()) {
			valid++
		}
	}
	if valid < texts/10 {
		t.Errorf("only %d of %d texts were valid", valid, texts)
	}
}

func FuzzCountYAML(f *testing.F) {
	f.Add("a: &x [b, {c: d, e}, f: g]\n? h\n: - *x\n  - |\n    - i\n  - 'j: ''k'''\nl: m\n  - n # o: p\n---\n\"q\\\"\": !t\n- >2-\n   r: s\n")
	f.Add(strings.Join(yamlPieces, ""))
	f.Fuzz(func(t *testing.T, text string) { checkCount(t, text) })
}

// pastTheLimit has files that are each just past a limit, by what they repeat.
var pastTheLimit = map[string]struct {
	head, each, tail string
	times            int
	says             string
}{
	"flow list":    {"[", "a,", "]", maxValues, "more values"},
	"flow map":     {"{", "a,", "}", maxValues / 2, "more values"},
	"block list":   {"", "-\n", "", maxValues, "more values"},
	"block map":    {"", "a:\n", "", maxValues / 2, "more values"},
	"documents":    {"", "---\n- a: b\n", "---\n", maxValues / 4, "more values"},
	"JSON":         {`{"a":[`, "0,", "0]}", maxValues - 3, "more values"},
	"aliases":      {"[&a a,", "*a,", "]", maxAliasBytes/valueBytes + 1, "aliases expand"},
	"deep at last": {"[", "a,", strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth+1), maxValues / 2, "nested deeper"},
}

func TestFilePastALimitIsRefusedBeforeItsValuesAreBuilt(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 60 MB")
	}
	for name, c := range pastTheLimit {
		f := &File{Name: "f", Text: c.head + strings.Repeat(c.each, c.times) + c.tail}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Parse(f, RefuseRepeats)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want %q", name, err, c.says)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 3*uint64(len(f.Text)) {
			t.Errorf("%s: refusing %d bytes took %d", name, len(f.Text), used)
		}
	}
}

func TestFileAtTheLimitPassesTheCount(t *testing.T) {
	// The alias comes last, so that its place is counted before it turns out to be no value.
	text := "[&a a," + strings.Repeat(":,", (maxValues-4)/3) + "a: *a]"
	if got, err := countYAML(&File{Name: "f", Text: text}); got != maxValues || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}
