package manifest_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// savings are ways that an editor may save a file without changing what it says.
var savings = map[string]func([]byte) []byte{
	"as written": bytes.Clone,
	"CRLF":       func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
	"BOM":        func(b []byte) []byte { return append([]byte("\uFEFF"), b...) },
	"UTF-16": func(b []byte) []byte {
		b, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(b)
		return b
	},
}

// TestFilesConvert loads the files of each archive and compares the result with its "want" file.
// Lines of the archive's comment that start with the name of an option set it; "path" and "env-file" may be repeated.
// If the "want" file starts with "error: ", the files must be refused with that message.
func TestFilesConvert(t *testing.T) {
	for path, archive := range archives(t) {
		inputs := slices.DeleteFunc(slices.Clone(archive.Files), func(f txtar.File) bool { return f.Name == "want" })
		for saving, save := range savings {
			t.Run(filepath.Base(path)+"/"+saving, func(t *testing.T) {
				// A stack may be named for its folder, so the folder's name is the same in every run.
				folder := filepath.Join(t.TempDir(), "project")
				for _, f := range inputs {
					writeFile(t, filepath.Join(folder, f.Name), string(save(f.Data)))
				}
				t.Chdir(folder)
				got := outcome(t, string(archive.Comment))
				if *update {
					archive.Files = append(slices.Clone(inputs), txtar.File{Name: "want", Data: []byte(got)})
					writeFile(t, path, string(txtar.Format(archive)))
				}
				if want := string(archive.Files[len(archive.Files)-1].Data); got != want {
					t.Errorf("got:\n%s\nwant:\n%s", got, want)
				}
			})
		}
	}
}

// outcome loads the working folder with the options of an archive's comment, and describes the result.
func outcome(t *testing.T, comment string) string {
	t.Helper()
	m, err := manifest.Load(optionsOf(comment))
	if err != nil {
		return fmt.Sprintln("error:", err)
	}
	checkRoundTrip(t, m)
	return describe(t, m)
}

func archives(t testing.TB) map[string]*txtar.Archive {
	t.Helper()
	folder, _ := filepath.Abs("testdata")
	paths, _ := filepath.Glob(filepath.Join(folder, "*.txtar"))
	if len(paths) == 0 {
		t.Fatal("there are no archives in testdata")
	}
	found := map[string]*txtar.Archive{}
	for _, path := range paths {
		var err error
		if found[path], err = txtar.ParseFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return found
}

func optionsOf(comment string) ([]string, manifest.Options) {
	var paths []string
	opts := manifest.Options{Env: map[string]string{}}
	for line := range strings.Lines(comment) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name {
		case "path":
			paths = append(paths, value)
		case "format":
			opts.Format = value
		case "stack":
			opts.Stack = value
		case "env":
			variable, text, _ := strings.Cut(value, "=")
			opts.Env[variable] = text
		case "env-file":
			opts.EnvFiles = append(opts.EnvFiles, value)
		case "profile":
			opts.Profiles = append(opts.Profiles, value)
		case "with-data":
			opts.WithData = true
		case "agentless":
			opts.Agentless = true
		case "group-labels":
			opts.GroupLabels = true
		}
	}
	if paths == nil {
		paths = []string{"."}
	}
	return paths, opts
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func loadText(text string, opts manifest.Options) (*manifest.Manifest, error) {
	opts.Stdin = strings.NewReader(text)
	return manifest.Load([]string{"-"}, opts)
}

func toYAML(t testing.TB, m *manifest.Manifest) string {
	t.Helper()
	var objects []any
	for _, h := range m.Hosts {
		objects = append(objects, h)
	}
	for _, w := range m.Workloads {
		objects = append(objects, w)
	}
	for _, team := range m.Teams {
		objects = append(objects, team)
	}
	var text strings.Builder
	if err := manifest.WriteYAML(&text, objects...); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func describe(t testing.TB, m *manifest.Manifest) string {
	t.Helper()
	var text strings.Builder
	for _, warning := range m.Warnings {
		fmt.Fprintln(&text, "#", warning)
	}
	return text.String() + toYAML(t, m)
}

// checkRoundTrip checks that what convert prints, as YAML or as JSON, is read back unchanged.
func checkRoundTrip(t testing.TB, m *manifest.Manifest) {
	t.Helper()
	body, err := json.Marshal(api.Apply{Hosts: m.Hosts, Workloads: m.Workloads, Teams: m.Teams})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{toYAML(t, m), string(body)} {
		again, err := loadText(text, manifest.Options{})
		if err != nil {
			t.Fatalf("%v, reading back:\n%s", err, text)
		}
		if !reflect.DeepEqual(again.Hosts, m.Hosts) || !reflect.DeepEqual(again.Workloads, m.Workloads) || !reflect.DeepEqual(again.Teams, m.Teams) {
			t.Fatalf("wrote:\n%s\nand read back:\n%s", text, toYAML(t, again))
		}
	}
}

func TestPlacementRequestNeedsNoNameOrKind(t *testing.T) {
	for _, text := range []string{"replicas: 2", `{"kind": "Workload", "replicas": 2}`} {
		m, err := loadText(text, manifest.Options{AllowUnnamed: true})
		want := []api.Workload{{Kind: api.KindWorkload, Replicas: new(2)}}
		if err != nil || !reflect.DeepEqual(m.Workloads, want) {
			t.Errorf("%s: got %+v, %v", text, m, err)
		}
		if _, err := loadText(text, manifest.Options{}); err == nil {
			t.Errorf("%s was read without AllowUnnamed", text)
		}
	}
}

func TestFileNamedTwiceIsReadOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "fleet/h.yaml", "{kind: Host, name: h}")
	if err := os.Symlink("..", "fleet/up"); err != nil {
		t.Skip(err)
	}
	m, err := manifest.Load([]string{"fleet/h.yaml", "fleet", "."}, manifest.Options{})
	if err != nil || len(m.Hosts) != 1 {
		t.Fatalf("got %+v, %v", m, err)
	}
}

func TestEmptyFileDrawsAWarning(t *testing.T) {
	m, err := loadText("\n", manifest.Options{})
	if err != nil || !slices.Equal(m.Warnings, []string{"<stdin>:1: the file is empty"}) {
		t.Fatalf("got %+v, %v", m, err)
	}
}

func TestServiceNamedLikeAnotherFormatsKeyIsAService(t *testing.T) {
	for _, name := range []string{"metadata", "hosts", "teams", "team", "items", "kind", "catalog", "services"} {
		m, err := loadText(name+": {image: x}", manifest.Options{Stack: "s"})
		if err != nil || len(m.Workloads) != 1 || m.Workloads[0].Name != "s."+name {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
	}
}

func TestProcessEnvironmentIsNotRead(t *testing.T) {
	t.Setenv("COUNT", "7")
	m, err := loadText("services: {a: {scale: '${COUNT:-2}'}}", manifest.Options{Stack: "s"})
	if err != nil || *m.Workloads[0].Replicas != 2 {
		t.Fatalf("got %+v, %v", m, err)
	}
}

func TestFormatSwarmMakesPortsIngress(t *testing.T) {
	for format, want := range map[string]int{"": 1, "compose": 1, "swarm": 0} {
		m, err := loadText("services: {a: {ports: ['80:80']}}", manifest.Options{Stack: "s", Format: format})
		if err != nil || len(m.Workloads[0].Ports) != want {
			t.Errorf("format %q: got %+v, %v; want %d ports", format, m, err, want)
		}
	}
}

func ExampleLoad() {
	inventory := `
[nodes]
web[1:2] openshift_node_labels="{'zone': 'east'}"`
	m, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(inventory)})
	if err == nil {
		err = manifest.WriteYAML(os.Stdout, m.Hosts[0], m.Hosts[1])
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// kind: Host
	// name: web1
	// labels:
	//   zone: east
	// ---
	// kind: Host
	// name: web2
	// labels:
	//   zone: east
}
