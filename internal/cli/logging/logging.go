// Package logging sets up the log of a long-running command, as text or as JSON.
package logging

import (
	"encoding"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/internal/cli/complete"
	"github.com/berth/berth/internal/cli/settings"
	"github.com/berth/berth/internal/cli/terminal"
	"github.com/berth/berth/internal/configfile"
)

const (
	formatFlag = "log-format"
	formatText = "text"
	formatJSON = "json"
)

// AddFlags adds --log-level, with a default, and --log-format.
func AddFlags(cmd *cobra.Command, level string) (newLogger func() (hclog.Logger, error)) {
	var format string
	settings.Add(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&level, "log-level", level, "debug, info, warn or error")
		flags.StringVar(&format, formatFlag, formatText, "text, or json for one object to a line")
	})
	complete.Flag(cmd, "log-level", complete.OneOf("debug", "info", "warn", "error"))
	complete.Flag(cmd, formatFlag, complete.OneOf(formatText, formatJSON))
	return func() (hclog.Logger, error) {
		threshold := hclog.LevelFromString(level)
		switch {
		case threshold == hclog.NoLevel:
			return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", level)
		case format == formatText:
			return hclog.New(&hclog.LoggerOptions{Level: threshold, Output: cmd.ErrOrStderr()}), nil
		case format != formatJSON:
			return nil, fmt.Errorf("--log-format must be text or json, not %q", format)
		}
		logger := NewJSONLogger(cmd.ErrOrStderr(), threshold)
		// Libraries complain to the standard logger.
		log.SetFlags(0)
		log.SetOutput(logger.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}))
		return logger, nil
	}
}

// NewJSONLogger returns a logger that writes one JSON object to a line.
func NewJSONLogger(w io.Writer, level hclog.Level) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: level, Output: io.Discard})
	logger.RegisterSink(jsonSink{hclog.New(&hclog.LoggerOptions{Level: level, Output: terminal.SafeJSON(w), JSONFormat: true, JSONEscapeDisabled: true})})
	return logger
}

// jsonSink writes values as the text format does. Otherwise a duration would be a count of
// nanoseconds, and most of Raft's values a bare number or {}.
type jsonSink struct{ logger hclog.Logger }

func (s jsonSink) Accept(name string, level hclog.Level, message string, args ...any) {
	if level < s.logger.GetLevel() {
		return
	}
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg.(type) {
		case encoding.TextMarshaler:
		case fmt.Stringer:
			args[i] = fmt.Sprint(arg)
		}
	}
	s.logger.ResetNamed(name).Log(level, message, args...)
}

// WantsJSON reports whether a failed command should report its error as JSON. It parses the arguments again, since
// the command may have failed before it read --log-format.
func WantsJSON(cmd *cobra.Command, args []string) bool {
	if cmd.Flags().Lookup(formatFlag) == nil {
		return false
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	format := flags.String(formatFlag, os.Getenv(settings.Variable(formatFlag)), "")
	path := flags.String(settings.ConfigFlag, os.Getenv(settings.Variable(settings.ConfigFlag)), "")
	_ = flags.Parse(args) // what came before a mistake still counts
	if *format == "" && *path != "" {
		if file, err := configfile.Read(*path); err == nil {
			*format = file.Value(formatFlag)
		}
	}
	return *format == formatJSON
}

// IsJSON reports whether a running command, which has the flags of [AddFlags], logs as JSON.
func IsJSON(cmd *cobra.Command) bool { return cmd.Flag(formatFlag).Value.String() == formatJSON }
