package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/manifest/compose"
	"github.com/berth/berth/internal/manifest/internal/docker"
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/manifest/rancher"
)

// stack is files that go together: the Rancher files of a folder, or a Compose file and its override.
type stack struct {
	key       string
	rancher   []*source.File
	compose   []compose.Document
	overrides []compose.Document
}

func (l *loader) stack(key string) *stack {
	i := slices.IndexFunc(l.stacks, func(s *stack) bool { return s.key == key })
	if i < 0 {
		i, l.stacks = len(l.stacks), append(l.stacks, &stack{key: key})
	}
	return l.stacks[i]
}

func (l *loader) addRancherFile(f *source.File) {
	s := l.stack(filepath.Dir(absolute(f.Name)))
	s.rancher = append(s.rancher, f)
}

func (l *loader) addComposeDocument(doc compose.Document) {
	path := absolute(doc.File.Name)
	s := l.stack(strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".override") + ".*")
	if docker.IsOverride(path) {
		s.overrides = append(s.overrides, doc)
	} else {
		s.compose = append(s.compose, doc)
	}
}

// sibling returns the file with a stem that lies beside another, or "".
func sibling(path, stem string) string {
	for _, extension := range []string{".yml.tpl", ".yaml.tpl", ".yml", ".yaml"} {
		candidate := filepath.Join(filepath.Dir(path), stem+extension)
		if path != stdinName && exists(candidate) {
			return candidate
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (l *loader) convertStacks() error {
	for _, s := range l.stacks {
		convert := l.convertCompose
		if s.rancher != nil {
			convert = l.convertRancher
		}
		if err := convert(s); err != nil {
			return err
		}
	}
	return nil
}

// convertRancher converts a Rancher stack. Given only one of docker-compose.yml and rancher-compose.yml, it also
// reads the other, as Rancher's tools do.
func (l *loader) convertRancher(s *stack) error {
	for _, pair := range [][2]string{{rancher.DockerFile, rancher.RancherFile}, {rancher.RancherFile, rancher.DockerFile}} {
		named := slices.IndexFunc(s.rancher, func(f *source.File) bool { return rancher.IsNamed(f.Name, pair[0]) })
		if named < 0 || pair[0] == rancher.RancherFile && len(s.rancher) > 1 {
			continue
		}
		if path := sibling(s.rancher[named].Name, pair[1]); path != "" && l.firstVisit(path) {
			f, err := source.Open(path)
			if err != nil {
				return err
			}
			s.rancher = append(s.rancher, f)
		}
	}
	return rancher.Convert(s.rancher, rancher.Options{Stack: l.opts.Stack, Variables: l.variables}, l.out)
}

func (l *loader) convertCompose(s *stack) error {
	documents := slices.Concat(s.compose, s.overrides)
	f := documents[0].File
	dotEnv := filepath.Join(filepath.Dir(f.Name), ".env")
	if len(l.opts.EnvFiles) == 0 && f.Name != stdinName && strings.Contains(f.Text, "$") && exists(dotEnv) {
		l.out.Warnf(source.Pos{File: dotEnv, Line: 1}, "these variables are not read unless the file is named with --env-file")
	}
	runner := map[string]compose.Runner{formatCompose: compose.Compose, formatSwarm: compose.Swarm}[l.opts.Format]
	return compose.Convert(documents, compose.Options{Stack: l.opts.Stack, Variables: l.variables, Runner: runner}, l.out)
}
