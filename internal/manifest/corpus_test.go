package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/manifest"
)

// refusedInCorpus lists the files that their own tools would refuse too, or could place nowhere.
var refusedInCorpus = map[string]string{
	"ansible/casl-byo":                  "hosts:25: a line under [infra_hosts:children] must be just the name of a group",
	"ansible/oa36-origin.ini":           ":9: the group nfs is not declared",
	"swarm/docker-cli-full-example.yml": `:88: the constraint "node=foo" must read`,
	"swarm/kompose-placement.yml":       `:12: "baz" is not an attribute of a node`,
}

func TestRealFilesConvertOrAreRefusedForAListedReason(t *testing.T) {
	data := os.Getenv("BERTH_TESTDATA")
	if data == "" {
		t.Skip("BERTH_TESTDATA is not set, so there is no corpus of real files")
	}
	corpus := filepath.Join(data, "corpus")
	paths, _ := filepath.Glob(filepath.Join(corpus, "*", "*"))
	if len(paths) == 0 {
		t.Fatalf("%s has no files", corpus)
	}
	for _, path := range paths {
		if filepath.Ext(path) == ".tsv" {
			continue
		}
		name := filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			m, err := manifest.Load([]string{path}, manifest.Options{})
			switch reason, refused := refusedInCorpus[name]; {
			case refused:
				if err == nil || !strings.Contains(err.Error(), reason) {
					t.Fatalf("got %v, want an error with %q", err, reason)
				}
			case err != nil:
				t.Fatal(err)
			case len(m.Hosts)+len(m.Workloads) == 0:
				t.Fatal("it declares nothing")
			default:
				checkRoundTrip(t, m)
			}
		})
	}
}
