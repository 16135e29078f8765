package docker

import (
	"regexp"
	"strings"

	"github.com/berth/berth/internal/manifest/internal/source"
)

var shortPort = regexp.MustCompile(`^(?:(?:(\[[^\]]*\]|[0-9A-Fa-f.:]*):)?(\d*|\d+-\d+):)?(\d+(?:-\d+)?)(?:/([A-Za-z]+))?$`)

// Mapping publishes a container's port, or a range of them.
type Mapping struct {
	Address string
	// Published is empty or "0" if Docker picks a free port.
	Published string
	Target    string
	Protocol  string
}

// ParseMapping reads Docker's short syntax, "[[ADDRESS:]PUBLISHED:]TARGET[/PROTOCOL]".
func ParseMapping(pos source.Pos, text string) (Mapping, error) {
	parts := shortPort.FindStringSubmatch(text)
	if parts == nil {
		return Mapping{}, pos.Errorf("%.64q is not a port such as 80, 8080:80 or 10.0.0.5:53:53/udp", text)
	}
	return Mapping{Address: parts[1], Published: parts[2], Target: parts[3], Protocol: parts[4]}, nil
}

// Bind reserves the host's side of a mapping, if it has a fixed one.
func (b *Builder) Bind(pos source.Pos, m Mapping, out *source.Output) error {
	if m.Published == "" || m.Published == "0" {
		return nil
	}
	if strings.Contains(m.Published, "-") && !strings.Contains(m.Target, "-") {
		out.Warnf(pos, "Docker would pick one port of %s; Berth reserves them all", m.Published)
	}
	port := m.Published
	if address := strings.Trim(m.Address, "[]"); strings.Contains(address, ":") {
		port = "[" + address + "]:" + port
	} else if address != "" {
		port = address + ":" + port
	}
	if m.Protocol != "" {
		port += "/" + m.Protocol
	}
	return b.addPort(pos, port)
}
