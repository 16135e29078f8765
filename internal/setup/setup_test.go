package setup

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/internal/configfile"
	"github.com/berth/berth/internal/pki"
)

// contents returns every file under a directory, and fails if another user could read a secret.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Mode()&0o077 != 0 && filepath.Ext(path) != ".crt" {
			t.Errorf("%s is open to others: %v (%v)", path, info, err)
		}
		text, _ := os.ReadFile(filepath.Join(dir, path)) // a folder has none
		files[path] = string(text)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestFoldersAreReadyPrivateAndNeverReplaced(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's new")
	for _, plan := range []Plan{
		{Dir: dir, Peers: map[string]string{"1": "[::1]:1", "no": "s2.example.com:2"}, Names: []string{"*.example.com"}},
		{Dir: dir, Peers: map[string]string{"s3": "10.0.0.3:3"}, Join: []string{"[::1]:1"}},
	} {
		if err := plan.Write(); err != nil {
			t.Fatal(err)
		}
	}
	written := contents(t, dir)
	for path, text := range written {
		if path != AdminTokenFile && strings.Contains(text, strings.TrimSpace(written[AdminTokenFile])) || path != CAKeyFile && text == written[CAKeyFile] {
			t.Errorf("%s holds the admin token or the CA's key", path)
		}
	}

	for want, plan := range map[string]Plan{
		"set up already":     {Peers: map[string]string{"s4": "a:1"}},
		"is never replaced":  {Peers: map[string]string{"s0": "a:1", "s3": "b:1"}, Join: []string{"c:1"}},
		"the same address":   {Peers: map[string]string{"s4": "a:1", "s5": "a:1"}},
		"must start with":    {Peers: map[string]string{"../s4": "a:1"}},
		"cannot reach s4":    {Peers: map[string]string{"s4": "0.0.0.0:1"}},
		"neither a DNS name": {Peers: map[string]string{"s4": "a:1"}, Names: []string{"lb:443"}},
	} {
		plan.Dir = dir
		if err := plan.Write(); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(contents(t, dir), written) {
			t.Errorf("got %v, want %q and no change", err, want)
		}
	}

	if _, err := Renew(dir); err != nil {
		t.Fatal(err)
	}
	for path, text := range contents(t, dir) {
		if renewed := text != written[path]; renewed != (filepath.Base(path) == CertFile) {
			t.Errorf("%s: renewed: %t", path, renewed)
		}
	}
	for name, listen := range map[string]string{"1": "[::1]:1", "no": ":2", "s3": ":3"} {
		config, err := configfile.Read(filepath.Join(dir, name, ConfigFile))
		if err != nil || config.Value("name") != name || config.Value("listen") != listen {
			t.Fatalf("%s: %+v, %v", name, config, err)
		}
		named := func(key string) string { return config.Resolve(config.Value(key)) }
		if _, err := pki.Load(pki.Files{CA: named("tls-ca"), Cert: named("tls-cert"), Key: named("tls-key")}); err != nil {
			t.Error(err)
		}
	}
}
