package cli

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

	"github.com/berth/berth/internal/configfile"
)

const (
	logFormatFlagName = "log-format"
	logAsText         = "text"
	logAsJSON         = "json"
)

// logFlags adds --log-level, with a default, and --log-format.
func logFlags(cmd *cobra.Command, level string) (newLogger func() (hclog.Logger, error)) {
	var format string
	addWithVariables(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&level, "log-level", level, "debug, info, warn or error")
		flags.StringVar(&format, logFormatFlagName, logAsText, "text, or json for one object to a line")
	})
	completeFlag(cmd, "log-level", oneOf("debug", "info", "warn", "error"))
	completeFlag(cmd, logFormatFlagName, oneOf(logAsText, logAsJSON))
	return func() (hclog.Logger, error) {
		threshold := hclog.LevelFromString(level)
		switch {
		case threshold == hclog.NoLevel:
			return nil, fmt.Errorf("--log-level must be debug, info, warn or error, not %q", level)
		case format == logAsText:
			return hclog.New(&hclog.LoggerOptions{Level: threshold, Output: cmd.ErrOrStderr()}), nil
		case format != logAsJSON:
			return nil, fmt.Errorf("--log-format must be text or json, not %q", format)
		}
		logger := newJSONLogger(cmd.ErrOrStderr(), threshold)
		// Libraries complain to the standard logger.
		log.SetFlags(0)
		log.SetOutput(logger.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}))
		return logger, nil
	}
}

func newJSONLogger(w io.Writer, level hclog.Level) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: level, Output: io.Discard})
	logger.RegisterSink(jsonSink{hclog.New(&hclog.LoggerOptions{Level: level, Output: printableJSON{w}, JSONFormat: true, JSONEscapeDisabled: true})})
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

// logsAsJSON looks for the setting afresh, since a command may have failed before it read it.
func logsAsJSON(cmd *cobra.Command, args []string) bool {
	if cmd.Flags().Lookup(logFormatFlagName) == nil {
		return false
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	format := flags.String(logFormatFlagName, os.Getenv(variableFor(logFormatFlagName)), "")
	path := flags.String(configFlagName, os.Getenv(variableFor(configFlagName)), "")
	_ = flags.Parse(args) // what came before a mistake still counts
	if *format == "" && *path != "" {
		if file, err := configfile.Read(*path); err == nil {
			*format = file.Value(logFormatFlagName)
		}
	}
	return *format == logAsJSON
}
