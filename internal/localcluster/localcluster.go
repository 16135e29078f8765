// Package localcluster runs real Berth processes on loopback, for the tests and the demo.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// Cluster is some servers, and the other processes started for them.
type Cluster struct {
	Binary  string
	Dir     string
	Servers []*Process
	// Security is nil for a cluster without TLS and tokens.
	Security *Security

	processes []*Process
}

// New prepares a cluster of servers named s1, s2 and so on, with the same extra flags each. It starts
// nothing.
func New(binary, dir string, servers int, flags ...string) (*Cluster, error) {
	return layOut(&Cluster{Binary: binary, Dir: dir}, servers, flags)
}

func layOut(c *Cluster, servers int, flags []string) (*Cluster, error) {
	var peers, addresses []string
	for i := range servers {
		address, err := FreeAddress()
		if err != nil {
			return nil, err
		}
		peers, addresses = append(peers, "s"+strconv.Itoa(i+1)+"="+address), append(addresses, address)
	}
	for i, address := range addresses {
		c.AddServer("s"+strconv.Itoa(i+1), address, append([]string{"--peers", strings.Join(peers, ",")}, flags...)...)
	}
	return c, nil
}

// AddServer prepares one more server, without starting it.
func (c *Cluster) AddServer(name, address string, flags ...string) *Process {
	p := c.process(name, "server", append(c.Security.serverFlags(), flags...), "--name", name, "--listen", address, "--data-dir", filepath.Join(c.Dir, name))
	p.Address = address
	c.Servers = append(c.Servers, p)
	return p
}

// Agent prepares an agent that knows all the servers. A flag given here wins over the defaults.
func (c *Cluster) Agent(name string, flags ...string) *Process {
	return c.process(name, "agent", flags, "--name", name, "--server", strings.Join(c.Addresses(), ","), "--state-dir", filepath.Join(c.Dir, "agents"))
}

// DNS prepares a 'berth dns' that knows all the servers.
func (c *Cluster) DNS(address string, flags ...string) *Process {
	p := c.process("dns", "dns", flags, "--listen", address, "--server", strings.Join(c.Addresses(), ","))
	p.Address = address
	return p
}

// Other prepares a program other than Berth, such as a load balancer, which ends with the cluster.
func (c *Cluster) Other(name, program string, args ...string) *Process {
	p := c.process(name, "", nil)
	p.Binary, p.Args, p.Env = program, args, CleanEnvironment()
	return p
}

func (c *Cluster) process(name, command string, flags []string, defaults ...string) *Process {
	p := &Process{
		Name: name, Args: slices.Concat([]string{command}, defaults, flags), Env: c.Security.environment(), Binary: c.Binary, security: c.Security,
		logPath: filepath.Join(c.Dir, fmt.Sprintf("%s-%d.log", name, len(c.processes))),
	}
	c.processes = append(c.processes, p)
	return p
}

// Processes returns every server and agent, running or not.
func (c *Cluster) Processes() []*Process { return c.processes }

// Start starts the servers that are not running, and waits for a leader.
func (c *Cluster) Start(ctx context.Context) error {
	for _, s := range c.Servers {
		if !s.Running() {
			if err := s.Start(); err != nil {
				return err
			}
		}
	}
	return Await(ctx, func() error {
		for _, s := range c.Servers {
			if status, err := s.Status(ctx); err != nil || !status.Quorum {
				return fmt.Errorf("%s sees no leader: %w", s.Name, errors.Join(err, api.CodeNoQuorum))
			}
		}
		return nil
	})
}

// Close kills every process.
func (c *Cluster) Close() {
	for _, p := range c.processes {
		p.Kill()
	}
}

// Addresses returns every server's address.
func (c *Cluster) Addresses() []string {
	addresses := make([]string, len(c.Servers))
	for i, s := range c.Servers {
		addresses[i] = s.Address
	}
	return addresses
}

// Client returns a client that knows all the servers.
func (c *Cluster) Client() *client.Client { return newClient(c.Security.Config(c.Addresses()...)) }

func newClient(config client.Config) *client.Client {
	c, err := client.New(config)
	if err != nil {
		panic(err) // only a bad address fails, and these come from FreeAddress
	}
	return c
}

// Leader waits until a running server leads with a quorum, and returns it and the other servers.
func (c *Cluster) Leader(ctx context.Context) (leader *Process, others []*Process, err error) {
	err = Await(ctx, func() error {
		for i, s := range c.Servers {
			if status, err := s.Status(ctx); err == nil && status.Quorum && status.Leader == s.Name {
				leader, others = s, slices.Delete(slices.Clone(c.Servers), i, i+1)
				return nil
			}
		}
		return errors.New("no server leads")
	})
	return leader, others, err
}

// Command returns a berth command that reaches this cluster.
func (c *Cluster) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Binary, args...)
	cmd.Env = append(c.Security.environment(), "BERTH_SERVER="+strings.Join(c.Addresses(), ","))
	return cmd
}
