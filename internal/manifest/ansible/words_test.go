package ansible

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/internal/manifest/internal/source"
)

func TestWordsAreSplitAsByPython(t *testing.T) {
	for line, want := range map[string][]string{
		`h a="b c"	d='e\' ""`: {"h", "a=b c", `d=e\`, ""},
		`h a="\d\"\\" b=\ c`:  {"h", `a=\d"\`, "b= c"},
		`h a="#" b=c#d e=f`:   {"h", "a=#", "b=c"},
		`h # it's`:            {"h"},
		`h a='b`:              nil,
		`h a=\`:               nil,
	} {
		if got, _, ok := splitWords(line); ok != (want != nil) || ok && !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %t; want %q", line, got, ok, want)
		}
	}
}

// FuzzInstallerVariables checks that every reader of an installer's variable places what it finds on the variable's line.
func FuzzInstallerVariables(f *testing.F) {
	for _, text := range []string{
		`{{ extra_args }} --node-label "a=b,c={{ d }}" --node-taint=e:NoSchedule {% if f %}--node-label g=h{% endif %}`,
		"node-label:\n  - a=b\n{{ c }}\nnode-taint+: d:NoExecute\n", `{'node-label': ['a=b']}`, `['node-taint:', '  - a:b']`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n := &source.Node{Pos: source.Pos{File: "f", Line: 7}, Kind: source.String, Text: text}
		for _, in := range installers {
			for _, v := range in.variables {
				s := &nodeSettings{out: &source.Output{}, variable: v.name, sharedArgs: n}
				if err := v.read(s, n); err != nil && !strings.HasPrefix(err.Error(), "f:7: ") {
					t.Fatalf("%s: %v", v.name, err)
				}
				if slices.ContainsFunc(append(s.labels, s.taints...), func(found setting) bool { return found.Pos != n.Pos }) {
					t.Fatalf("%s: got %+v", v.name, s)
				}
			}
		}
	})
}
