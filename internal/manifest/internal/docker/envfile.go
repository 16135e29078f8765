package docker

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/sirupsen/logrus"

	"github.com/berth/berth/internal/manifest/internal/source"
)

const (
	maxEnvFileBytes = 1 << 20
	// maxReferences bounds the "${" in one value, since dotenv reads the rest of the value again for each.
	maxReferences = 64
	// maxEnvFileGrowth bounds what variables add to the values of one file.
	maxEnvFileGrowth = 8 << 20
)

var (
	// statementPattern finds the end of an assignment, which a quoted value carries past the end of its line.
	statementPattern = regexp.MustCompile(`^[^=:\n]*(?:[=:][^\S\n]*("(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\]|\\(?s:.))*')?)?.*\n?`)
	plainReference   = regexp.MustCompile(`\$(?:\$|(\w+)|\{(\w+)\})`)
)

// dotenv logs unset variables through logrus, with no file or line. Nothing else in Berth uses logrus.
func init() { logrus.SetOutput(io.Discard) }

// LookUp returns the value of a variable, and whether it is set.
type LookUp func(name string) (value string, set bool)

// LookIn looks in each map in turn.
func LookIn(all ...map[string]string) LookUp {
	return func(name string) (string, bool) {
		for _, variables := range all {
			if value, set := variables[name]; set {
				return value, true
			}
		}
		return "", false
	}
}

// ReadEnvFile adds the assignments of an env file or a label file to values, and returns them in order. A variable in a
// value comes from lookUp, or else from values. Messages never quote the file, which may hold secrets.
func ReadEnvFile(f *source.File, lookUp LookUp, values map[string]string, out *source.Output) ([]Label, error) {
	if len(f.Text) > maxEnvFileBytes {
		return nil, f.At(0).Errorf("is larger than the limit of %d MiB for a file of variables", maxEnvFileBytes>>20)
	}
	r := envReader{outer: lookUp, values: values, out: out}
	// dotenv gets one statement at a time, since it neither tells a value's line nor bounds its size.
	for text, line := f.Text, 1; text != ""; {
		statement := text[:strings.IndexByte(text, '\n')+1]
		if statement == "" {
			statement = text
		}
		if trimmed := strings.TrimSpace(statement); trimmed != "" && trimmed[0] != '#' {
			if strings.ContainsAny(statement, `"'`) {
				statement = statementPattern.FindString(text)
			}
			if err := r.read(f.At(line), statement); err != nil {
				return nil, err
			}
		}
		text, line = text[len(statement):], line+strings.Count(statement, "\n")
	}
	return r.assigned, nil
}

type envReader struct {
	outer    LookUp
	values   map[string]string
	assigned []Label
	grown    int
	out      *source.Output
}

func (r *envReader) lookUp(name string) (string, bool) {
	value, set := r.outer(name)
	if !set {
		value, set = r.values[name]
	}
	if r.grown += len(value); r.grown > maxEnvFileGrowth {
		return "", true
	}
	return value, set
}

func (r *envReader) read(pos source.Pos, statement string) error {
	switch {
	case !strings.Contains(statement, "$"):
	case len(statement) > maxValueBytes:
		return pos.Errorf("a value with variables is longer than the limit of %d KiB", maxValueBytes>>10)
	case strings.Count(statement, "${") > maxReferences:
		return pos.Errorf("the value has more variables than the limit of %d", maxReferences)
	}
	missing := map[string]bool{}
	parsed, err := dotenv.UnmarshalWithLookup(statement+"\n", func(name string) (string, bool) {
		value, set := r.lookUp(name)
		missing[name] = !set
		return value, set
	})
	switch {
	case r.grown > maxEnvFileGrowth:
		return pos.Errorf("variables add more to this file than the limit of %d MiB", maxEnvFileGrowth>>20)
	case err != nil:
		return pos.Errorf("%s", withoutValue(err))
	case len(parsed) > 1:
		return pos.Errorf("there is more after the closing quote; put each NAME=VALUE on a line of its own")
	}
	for name, value := range parsed {
		if name == "" {
			return pos.Errorf("expected NAME=VALUE")
		}
		if source.CheckQuotes(pos, value) != nil && source.CheckQuotes(pos, statement[strings.IndexAny(statement, "=:")+1:]) != nil {
			return pos.Errorf("the value of %.128s is in curly quotes; use straight ones", name)
		}
		for _, reference := range plainReference.FindAllStringSubmatch(statement, -1) {
			if missing[reference[1]+reference[2]] {
				r.out.Warnf(pos, "a variable in the value of %.128s is not set, so it is read as empty; to keep a $, put the value in single quotes", name)
			}
		}
		r.values[name], r.assigned = value, append(r.assigned, Label{Pos: pos, Key: name, Value: value})
	}
	return nil
}

// withoutValue rewords an error of dotenv, which quotes the line.
func withoutValue(err error) string {
	if required, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		return "the variable " + required.Variable + " is required"
	}
	if _, ok := errors.AsType[*template.InvalidTemplateError](err); ok {
		return `the value has a "${" that is not a variable; to keep a $, put the value in single quotes`
	}
	if strings.Contains(err.Error(), ": unterminated quoted value") {
		return "a quote opens on this line and is not closed"
	}
	return "expected NAME=VALUE, with only letters, digits and _ . - in the name"
}
