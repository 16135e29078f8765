package run

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/logging"
	"github.com/berth/berth/internal/cli/settings"
	"github.com/berth/berth/internal/cli/usage"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/server"
)

func serverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "server",
		Short: "Run a server",
		Long: `Run a server. With no flags it is a cluster of one.

Start three or five with the same --peers, in any order. They form a cluster once all are up,
and from then on any majority is enough. On SIGTERM or Ctrl-C a leader hands over before it exits.

Off loopback a server needs TLS, and its callers need tokens. 'berth init' writes a folder for each
server with all that it takes. Certificates are read again whenever their files change.

To grow a cluster, start a server with --join. A server that has lost its data directory rejoins
by itself, with the flags it always had.`,
		Example: `  berth server
  berth server --config berth-cluster/s1/server.yaml
  berth server --name s1 --data-dir s1 --peers s1=127.0.0.1:7421,s2=127.0.0.1:7422,s3=127.0.0.1:7423
  berth server --name s4 --data-dir s4 --listen 127.0.0.1:7424 --join 127.0.0.1:7421`,
		Args: usage.Args(0, 0),
	}
	var config server.Config
	var peers []string
	settings.AddConfigFlag(cmd)
	settings.Add(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&config.Name, "name", "", "this server's name among the peers (default "+server.DefaultName+")")
		flags.StringVar(&config.Listen, "listen", "", "`address` for both HTTP and Raft (default: its own in --peers, or "+api.DefaultAddress+")")
		flags.StringVar(&config.DataDir, "data-dir", server.DefaultDataDir, "`directory` for the log and snapshots")
		flags.StringSliceVar(&peers, "peers", nil, "every server, this one included, as a comma list of `NAME=ADDRESS`")
		flags.StringSliceVar(&config.Join, "join", nil, "`addresses` of members of the cluster to join, as a comma list")
		flags.StringVar(&config.Advertise, "advertise", "", "`address` at which the other servers reach this one (default: its own in --peers, or --listen)")
		flags.StringVar(&config.TLSCA, "tls-ca", "", "`file` with the CA that signed every server's certificate")
		flags.StringVar(&config.TLSCert, "tls-cert", "", "`file` with this server's certificate; turns on TLS and tokens")
		flags.StringVar(&config.TLSKey, "tls-key", "", "`file` with its private key")
		flags.StringVar(&config.TLSPeerName, "tls-peer-name", "", "DNS `name` that only this cluster's servers have in their certificates (default "+pki.DefaultPeerName+")")
		flags.StringVar(&config.FirstTokenHash, "first-token-hash", "", "`SHA-256` of the admin token that a cluster which has never had a token starts with")
		flags.BoolVar(&config.Insecure, "insecure", false, "serve off loopback without TLS and tokens, so that anyone who can reach it may change anything")
		flags.IntVar(&config.MaxConnections, "max-connections", server.DefaultMaxConnections, "`count` of open connections at which the idlest are closed")
		flags.IntVar(&config.CallerRate, "caller-rate", 0, "`requests` a second that this server takes from each token, or without TLS from each address (default: no limit)")
		flags.DurationVar(&config.HostSuspectAfter, "host-suspect-after", server.DefaultHostSuspectAfter, "silence after which a host takes no new work")
		flags.DurationVar(&config.HostLostAfter, "host-lost-after", server.DefaultHostLostAfter, "silence after which a host's replicas move")
		flags.BoolVar(&config.DeclaredOnly, "declared-only", false, "a host that nobody declared registers cordoned")
		flags.Uint64Var(&config.SnapshotEvery, "snapshot-every", server.DefaultSnapshotEvery, "log `entries` between snapshots")
		flags.Int64Var(&config.SnapshotBytes, "snapshot-bytes", server.DefaultSnapshotBytes, "`bytes` of log between snapshots, if that comes first")
	})
	newLogger := logging.AddFlags(cmd, "info")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Logger, err = newLogger(); err != nil {
			return err
		}
		if config.Peers, err = usage.ParsePairs[string]("--peers", peers); err != nil {
			return err
		}
		s, err := server.New(config)
		if err != nil {
			return err
		}
		go tuneGC(cmd.Context()) // it ends with the command
		return s.Run(cmd.Context())
	}
	return cmd
}
