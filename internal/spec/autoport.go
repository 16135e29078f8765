package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The range that automatic ports are taken from.
const (
	FirstAutoPort = 20000
	LastAutoPort  = 29999
)

// AutoPortRange is every port that may be given automatically.
var AutoPortRange = Port{First: FirstAutoPort, Last: LastAutoPort, Protocol: TCP}

// TCPPort returns one TCP port, on every address.
func TCPPort(number uint16) Port { return Port{First: number, Last: number, Protocol: TCP} }

// autoPortName is what can follow the underscore in an SRV name.
var autoPortName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,60}[a-z0-9])?$`)

// parseAutoPorts sorts the names, since their order means nothing.
func parseAutoPorts(written []string) ([]string, error) {
	seen := map[string]bool{}
	names, err := parseList("autoPorts", written, maxAutoPorts, func(name string) (string, error) {
		switch {
		case !autoPortName.MatchString(name):
			return "", fmt.Errorf("%.64q must be a name such as http: up to 62 of a-z, 0-9 and inner '-'", name)
		case strings.Trim(name, "0123456789") == "":
			return "", fmt.Errorf("%q must be a name such as http; a number goes in ports", name)
		case seen[name]:
			return "", fmt.Errorf("%q is listed twice", name)
		}
		seen[name] = true
		return name, nil
	})
	slices.Sort(names)
	return OrNil(names), err
}
