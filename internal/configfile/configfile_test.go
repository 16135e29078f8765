package configfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = "# a host\nname: 007\nserver: [a:1, b:2]\nlabel:\n  zone: é\n  infra:\ntaint: []\n"

func read(t *testing.T, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestFileIsReadHoweverItWasSaved(t *testing.T) {
	want := []Setting{{"name", 2, "007", nil}, {"server", 3, "", []string{"a:1", "b:2"}}, {"label", 4, "", []string{"zone=é", "infra="}}, {"taint", 7, "", []string{}}}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.TrimSpace(sample), sample + "---\n", wide} {
		if file, err := read(t, text); err != nil || !reflect.DeepEqual(file.Settings, want) {
			t.Errorf("%q: got %+v, %v", text, file, err)
		}
	}
}

func TestBadFileIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: a\nname: b":           `line 2: "name" is also set on line 1`,
		"label: {a: 1,\n a: 2}":      `line 2: "a" is also set on line 1`,
		"name: a\ntls-cert:":         `line 2: "tls-cert" has no value`,
		"name: a\n---\nlisten: b":    "line 3: a second document",
		"BERTH_NAME=s1":              "line 1: settings are written",
		"label:\n- [a]":              "line 2: an item must be a single value",
		"label: {a=b: c}":            "line 1: the key",
		"name: &n a\nlisten: *n":     "line 2: \"listen\" is set to an alias",
		"name: a\n\tlisten: b":       "line 2",
		strings.Repeat("#", 1<<20+1): "limit of 1 MiB",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "agent.yaml") {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("a: &x [*x]\n? [b]\n: {c: !!null d}\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := parse([]byte(text))
		seen := map[string]bool{}
		for _, s := range settings {
			if err == nil && (seen[s.Key] || s.Line < 1 || s.Value != "" && s.Items != nil) {
				t.Fatalf("accepted %+v", settings)
			}
			seen[s.Key] = true
		}
	})
}
