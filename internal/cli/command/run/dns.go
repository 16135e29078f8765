package run

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/cli/connection"
	"github.com/berth/berth/internal/cli/logging"
	"github.com/berth/berth/internal/cli/settings"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/discovery"
)

const defaultDNSAddress = "127.0.0.1:8600"

func dnsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dns",
		Short: "Answer DNS queries with the replicas that are serving",
		Long: `Answer DNS queries with the replicas that are serving, over UDP and TCP.

  web.berth.             A and AAAA: the hosts of the workload web
  _http._tcp.web.berth.  SRV: its automatic port named http
  _80._tcp.web.berth.    SRV: its fixed port 80

It is a client of the cluster, and a viewer's token is enough. It keeps its last answers through
an outage, and refuses names outside "berth.". Whoever can reach its address can ask.`,
		Example: `  berth dns --server s1:7420,s2:7420,s3:7420
  berth dns --config /etc/berth/dns.yaml
  dig @127.0.0.1 -p 8600 _http._tcp.web.berth. SRV`,
		Args: usage.Args(0, 0),
	}
	var address string
	settings.AddConfigFlag(cmd)
	settings.Add(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&address, "listen", defaultDNSAddress, "`address` to answer on")
	})
	servers, newLogger := connection.AddFlags(cmd, client.DefaultTimeout), logging.AddFlags(cmd, "info")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logger, err := newLogger()
		if err != nil {
			return err
		}
		// An empty address would mean a random port on every interface.
		if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
			return fmt.Errorf("--listen must be HOST:PORT, as in %s, not %q", defaultDNSAddress, address)
		}
		cluster, err := servers.Client()
		if err != nil {
			return err
		}
		defer cluster.Close()
		server, err := discovery.Listen(cmd.Context(), address, cluster, logger)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		return server.Run(cmd.Context())
	}
	return cmd
}
