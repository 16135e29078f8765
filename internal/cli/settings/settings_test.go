package settings_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/cli/settings"
)

func TestAFlagWinsOverItsVariableAndThatOverTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "berth.yaml")
	if err := os.WriteFile(path, []byte("{name: file, listen: file, data-dir: data}"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BERTH_NAME", "variable")
	t.Setenv("BERTH_LISTEN", "variable")
	t.Setenv("BERTH_DATA_DIR", "")
	want := map[string]string{"name": "flag", "listen": "variable", "data-dir": filepath.Join(dir, "data")}
	cmd := new(cobra.Command)
	settings.AddConfigFlag(cmd)
	settings.Add(cmd, func(flags *pflag.FlagSet) {
		for name := range want {
			flags.String(name, "", "")
		}
	})
	if err := errors.Join(cmd.ParseFlags([]string{"--name", "flag", "--config", path}), settings.Read(cmd)); err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got := cmd.Flag(name).Value.String(); got != value {
			t.Errorf("--%s is %q, want %q", name, got, value)
		}
	}
}
