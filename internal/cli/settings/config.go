package settings

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/configfile"
	"github.com/berth/berth/internal/strictjson"
)

// ConfigFlag is the name of the flag that names a config file.
const ConfigFlag = "config"

// pathFlags hold paths. In a config file, a relative one is resolved against the file's folder.
var pathFlags = []string{"data-dir", "state-dir", "tls-ca", "tls-cert", "tls-key", "ca-file", "token-file", "join-token-file"}

// AddConfigFlag lets a command take its settings from a file.
func AddConfigFlag(cmd *cobra.Command) {
	Add(cmd, func(flags *pflag.FlagSet) {
		flags.String(ConfigFlag, "", "YAML `file` of settings, named as these flags are; a flag or a variable wins over it")
	})
}

// Read fills in the flags that were not given: from variables, and then from a config file.
func Read(cmd *cobra.Command) error {
	if err := readEnvironment(cmd); err != nil {
		return err
	}
	return readConfig(cmd)
}

// readConfig fills in the flags that neither the command line nor a variable gave.
func readConfig(cmd *cobra.Command) error {
	path := cmd.Flags().Lookup(ConfigFlag)
	if path == nil || path.Value.String() == "" {
		return nil
	}
	file, err := configfile.Read(path.Value.String())
	if err != nil {
		return err
	}
	var known []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f != path && f.Annotations[variableAnnotation] != nil {
			known = append(known, f.Name)
		}
	})
	for _, s := range file.Settings {
		if !slices.Contains(known, s.Key) {
			return fmt.Errorf("%s: line %d: '%s' has no setting %.64q%s", file.Path, s.Line, cmd.CommandPath(), s.Key, strictjson.Suggest(s.Key, known))
		}
		f := cmd.Flags().Lookup(s.Key)
		if f.Changed || os.Getenv(Variable(f.Name)) != "" {
			continue
		}
		if slices.Contains(pathFlags, s.Key) {
			s.Value = file.Resolve(s.Value)
		}
		if err := applySetting(f.Value, s); err != nil {
			return fmt.Errorf("%s: line %d: %s: %w", file.Path, s.Line, s.Key, err)
		}
	}
	return nil
}

func applySetting(value pflag.Value, s configfile.Setting) error {
	switch list, repeatable := value.(pflag.SliceValue); {
	case s.Items != nil && repeatable:
		return list.Replace(s.Items)
	case s.Items != nil:
		return errors.New("takes a single value")
	case value.Set(s.Value) != nil:
		return fmt.Errorf("%.64q is not a valid %s", s.Value, value.Type())
	}
	return nil
}
