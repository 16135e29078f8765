package docker

import (
	"strings"

	"github.com/berth/berth/internal/manifest/internal/source"
)

// Share is another container whose volumes or namespace a service uses, so the two must be on one host.
type Share struct {
	source.Pos
	// Name is that of a service or a container.
	Name string
}

// Shares returns what a service takes volumes, a network or another namespace from.
func (e *Expander) Shares(s *Service) ([]Share, error) {
	volumes, err := s.Items("volumes_from")
	if err != nil {
		return nil, err
	}
	var shares []Share
	for _, n := range volumes {
		text, err := e.Text(n, "volumes_from")
		if err != nil {
			return nil, err
		}
		name, _ := cutOwner(text)
		name, _, _ = strings.Cut(name, ":")
		shares = append(shares, Share{Pos: n.Pos, Name: name})
	}
	for _, key := range []string{"net", "network_mode", "pid", "ipc"} {
		n := s.Last(key)
		text, err := e.Text(n, key)
		if err != nil {
			return nil, err
		}
		if name, ok := cutOwner(text); ok {
			shares = append(shares, Share{Pos: n.Pos, Name: name})
		}
	}
	return shares, nil
}

func cutOwner(text string) (name string, ok bool) {
	if name, ok = strings.CutPrefix(text, "container:"); ok {
		return name, true
	}
	return strings.CutPrefix(text, "service:")
}
