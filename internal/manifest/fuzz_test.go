package manifest_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
	"github.com/berth/berth/internal/spec"
)

var namesALine = regexp.MustCompile(`^<stdin>:[1-9]\d*: `)

// fuzzFormat checks that any text is either refused with a line, or gives objects that survive
// being written and read. It is seeded from the archives whose names start with a prefix.
func fuzzFormat(f *testing.F, format string, prefixes ...string) {
	f.Helper()
	fuzzOptions(f, manifest.Options{Format: format}, prefixes...)
}

func fuzzOptions(f *testing.F, opts manifest.Options, prefixes ...string) {
	f.Helper()
	opts.Stack, opts.Env = "s", map[string]string{"QUEUES": "a,b", "COUNT": "2"}
	for path, archive := range archives(f) {
		for _, prefix := range prefixes {
			for _, file := range archive.Files {
				if strings.HasPrefix(filepath.Base(path), prefix) && file.Name != "want" {
					f.Add(string(file.Data))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := loadText(text, opts)
		if err != nil {
			if !namesALine.MatchString(err.Error()) {
				t.Fatalf("the error names no line: %v", err)
			}
			return
		}
		for _, warning := range m.Warnings {
			if !namesALine.MatchString(warning) {
				t.Fatalf("the warning names no line: %s", warning)
			}
		}
		m.Hosts = m.Hosts[:min(len(m.Hosts), 20)] // a range makes many that are alike
		checkRoundTrip(t, m)
	})
}

func FuzzRecognise(f *testing.F)  { fuzzFormat(f, "", "") }
func FuzzBerth(f *testing.F)      { fuzzFormat(f, "berth", "berth") }
func FuzzRancher(f *testing.F)    { fuzzFormat(f, "rancher", "rancher") }
func FuzzCompose(f *testing.F)    { fuzzFormat(f, "compose", "compose", "swarm") }
func FuzzKubernetes(f *testing.F) { fuzzFormat(f, "kubernetes", "kubernetes") }
func FuzzAnsible(f *testing.F)    { fuzzFormat(f, "ansible", "ansible") }

func FuzzComposeWithData(f *testing.F) {
	fuzzOptions(f, manifest.Options{Format: "compose", WithData: true, Profiles: []string{"*"}}, "compose", "swarm")
}

func FuzzLabelsKeepTheirSpelling(f *testing.F) {
	for _, text := range []string{"no", "1.10", "007", "", "~", "<<", "1e999", "12:30", "“a”", " a\n b ", "é: #", "2026-01-01", "\u0085"} {
		f.Add(text, text)
		f.Add("key", text)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		if spec.CheckLabel(key, value) != nil || strings.EqualFold(key, spec.RancherGateLabel) {
			t.Skip()
		}
		checkRoundTrip(t, &manifest.Manifest{Hosts: []api.Host{{Kind: api.KindHost, Name: "h", Labels: map[string]string{key: value}}}})
	})
}
