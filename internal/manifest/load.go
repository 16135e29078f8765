package manifest

import (
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/manifest/native"
)

// loader is the state of one Load.
type loader struct {
	opts    Options
	out     *source.Output
	visited map[string]bool
	entries int
}

func newLoader(opts Options) (*loader, error) {
	return &loader{opts: opts, out: &source.Output{AllowUnnamed: opts.AllowUnnamed}, visited: map[string]bool{}}, nil
}

func (l *loader) loadFile(f *source.File) error {
	documents, err := source.Parse(f, source.RefuseRepeats)
	for i := 0; i < len(documents) && err == nil; i++ {
		err = native.Convert(documents[i], l.out)
	}
	return err
}

func (l *loader) finish() error { return nil }
