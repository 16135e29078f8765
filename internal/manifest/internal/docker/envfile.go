package docker

import (
	"regexp"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/source"
)

var (
	assignment  = regexp.MustCompile(`^(?:export\s+)?([\w.-]+)\s*=(.*)$`)
	quotedValue = regexp.MustCompile(`^\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)')\s*(?:#.*)?$`)
	endComment  = regexp.MustCompile(`\s#.*`)
	unescape    = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n")
)

// ReadEnvFile adds a file's NAME=VALUE lines to variables. Its errors never quote the file, which
// may hold secrets.
func ReadEnvFile(f *source.File, variables map[string]string) error {
	for pos, line := range f.Lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		parts := assignment.FindStringSubmatch(line)
		if parts == nil {
			return pos.Errorf("expected NAME=VALUE")
		}
		name, value := parts[1], strings.TrimSpace(endComment.ReplaceAllString(parts[2], ""))
		if quoted := quotedValue.FindStringSubmatch(parts[2]); quoted != nil {
			value = unescape.Replace(quoted[1]) + quoted[2]
		} else if strings.IndexAny(value, `"'`) == 0 {
			return pos.Errorf("a quote opens on this line and is not closed at its end")
		} else if source.CheckQuotes(pos, value) != nil {
			return pos.Errorf("the value of %.128s is in curly quotes; use straight ones", name)
		}
		variables[name] = value
	}
	return nil
}
