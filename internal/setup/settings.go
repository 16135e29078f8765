package setup

import (
	"bytes"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const configHeading = `# Settings for 'berth server --config FILE'. Each is named for a flag, and a flag or a BERTH_
# variable wins over it. Paths start from this file's folder. The systemd unit and the containers
# give a --data-dir of their own.
`

type serverConfig struct {
	Name           string            `yaml:"name"`
	Listen         string            `yaml:"listen"`
	Peers          map[string]string `yaml:"peers,omitempty"`
	Advertise      string            `yaml:"advertise,omitempty"`
	Join           []string          `yaml:"join,omitempty"`
	DataDir        string            `yaml:"data-dir"`
	CA             string            `yaml:"tls-ca"`
	Cert           string            `yaml:"tls-cert"`
	Key            string            `yaml:"tls-key"`
	FirstTokenHash string            `yaml:"first-token-hash,omitempty"`
}

func (p *Plan) serverConfig(name, firstTokenHash string) ([]byte, error) {
	address := p.Peers[name]
	config := serverConfig{Name: name, Listen: address, Peers: p.Peers, DataDir: "data", CA: CAFile, Cert: CertFile, Key: KeyFile, FirstTokenHash: firstTokenHash}
	// A machine's own name often resolves to loopback there, and its public address may be on a router.
	if _, port, _ := net.SplitHostPort(address); !isLoopback(address) {
		config.Listen = ":" + port
	}
	if len(p.Join) > 0 {
		config.Peers, config.Advertise, config.Join = nil, address, p.Join
	}
	text := bytes.NewBufferString(configHeading)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := encoder.Encode(config)
	return text.Bytes(), err
}

func (p *Plan) adminEnvironment() ([]byte, error) {
	dir, err := filepath.Abs(p.Dir)
	var addresses []string
	for _, name := range p.Servers() {
		addresses = append(addresses, p.Peers[name])
	}
	return fmt.Appendf(nil, "export BERTH_SERVER=%s\nexport BERTH_CA_FILE=%s\nexport BERTH_TOKEN_FILE=%s\n",
		ShellWord(strings.Join(addresses, ",")), ShellWord(filepath.Join(dir, CAFile)), ShellWord(filepath.Join(dir, AdminTokenFile))), err
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:,@%+-]+$`)

// ShellWord quotes text, if a shell would otherwise read something into it.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
