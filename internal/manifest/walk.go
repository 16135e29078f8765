package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/source"
)

const (
	stdinPath = "-"
	stdinName = "<stdin>"
	// maxEntries bounds the files and folders that one load looks at.
	maxEntries = 50_000
)

func (l *loader) loadPath(path string) error {
	if path == stdinPath {
		return l.loadStdin()
	}
	info, err := os.Stat(path)
	if err != nil {
		return source.PathError(path, err)
	}
	if !info.IsDir() {
		return l.loadOnce(path, source.OpenStream)
	}
	found, err := l.loadFolder(path)
	if err == nil && !found {
		return source.Pos{File: path}.Errorf("the folder has no YAML, JSON or inventory files")
	}
	return err
}

func (l *loader) loadStdin() error {
	if l.opts.Stdin == nil {
		return errors.New("there is no standard input to read")
	}
	if !l.firstVisit(stdinName) {
		return nil
	}
	f, err := source.Read(stdinName, l.opts.Stdin)
	if err != nil {
		return err
	}
	return l.loadFile(f)
}

// loadFolder reads the files of a folder and of those below it, by name. It follows links, since
// with pruning a file that is passed over is a file whose objects are deleted.
func (l *loader) loadFolder(folder string) (found bool, err error) {
	if !l.firstVisit(folder) {
		return true, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return false, source.PathError(folder, err)
	}
	if l.entries += len(entries); l.entries > maxEntries {
		return false, source.Pos{File: folder}.Errorf("the folders hold more entries than the limit of %d", maxEntries)
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		if strings.HasPrefix(name, ".") || name == "group_vars" || name == "host_vars" {
			continue
		}
		var foundHere bool
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			foundHere, err = l.loadFolder(path)
		} else if foundHere = isManifestName(name); foundHere {
			err = l.loadOnce(path, source.Open)
		}
		if err != nil {
			return false, err
		}
		found = found || foundHere
	}
	return found, nil
}

func isManifestName(name string) bool {
	return hasDataExtension(strings.TrimSuffix(name, ".tpl")) || isInventoryName(name)
}

func hasDataExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func isInventoryName(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".ini") || slices.Contains([]string{"hosts", "inventory"}, filepath.Base(name))
}

func (l *loader) loadOnce(path string, open func(string) (*source.File, error)) error {
	if !l.firstVisit(path) {
		return nil
	}
	f, err := open(path)
	if err != nil {
		return err
	}
	return l.loadFile(f)
}

// firstVisit records a file and reports whether it is new, so that one reached by two paths is read once.
func (l *loader) firstVisit(path string) bool {
	path = absolute(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	first := !l.visited[path]
	l.visited[path] = true
	return first
}

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return path
}
