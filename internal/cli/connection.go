package cli

import (
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
	"github.com/berth/berth/internal/configfile"
	"github.com/berth/berth/internal/credentials"
	"github.com/berth/berth/internal/pki"
	"github.com/berth/berth/internal/secret"
)

// defaultTimeout leaves time to hear a server's own verdict when there is no leader.
const defaultTimeout = 10 * time.Second

// tokenVariable has no flag, since a command line shows in the list of processes.
const tokenVariable = "BERTH_TOKEN"

// connection is the flags that say how to reach a cluster.
type connection struct {
	cmd                         *cobra.Command
	servers                     []string
	timeout                     time.Duration
	caFile, tokenFile, asServer string
}

func connectionFlags(cmd *cobra.Command, timeout time.Duration) *connection {
	c := &connection{cmd: cmd}
	addWithVariables(cmd, func(flags *pflag.FlagSet) {
		flags.StringSliceVar(&c.servers, "server", []string{api.DefaultAddress}, "`addresses` of the servers, as a comma list")
		flags.DurationVar(&c.timeout, "timeout", timeout, "how long to keep trying each request")
		flags.StringVar(&c.caFile, "ca-file", "", "`file` with the CA that signed the servers' certificates; turns TLS on")
		flags.StringVar(&c.tokenFile, "token-file", "", "`file` that holds a token, or put the token itself in "+tokenVariable)
	})
	return c
}

// connectionOf reads the flags back, for completion, which is given nothing but the command.
func connectionOf(cmd *cobra.Command) *connection {
	c, flags := &connection{cmd: cmd, timeout: completionTimeout}, cmd.Flags()
	c.servers, _ = flags.GetStringSlice("server") // a flag that the command lacks is empty
	c.caFile, _ = flags.GetString("ca-file")
	c.tokenFile, _ = flags.GetString("token-file")
	c.asServer, _ = flags.GetString("as-server")
	return c
}

// middleware carries each of a client's attempts.
type middleware func(next http.RoundTripper, request *http.Request) (*http.Response, error)

type wrappedTransport struct {
	*credentials.Transport
	carry middleware
}

func (t wrappedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.carry(t.Transport, request)
}

func (c *connection) client() (*client.Client, error) {
	return c.clientThrough(http.RoundTripper.RoundTrip)
}

func (c *connection) clientThrough(carry middleware) (*client.Client, error) {
	if c.timeout <= 0 {
		return nil, fmt.Errorf("--timeout must be above zero, not %s", c.timeout)
	}
	source, err := c.credentials()
	if err != nil {
		return nil, err
	}
	transport, err := credentials.Load(source)
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{
		Servers: c.servers, Timeout: c.timeout, Token: transport.Token(), TLS: transport.TLS(),
		// The transport adds the token to whatever it carries, so it must carry nothing elsewhere.
		HTTPClient: &http.Client{
			Transport:     wrappedTransport{transport, carry},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
}

func (c *connection) credentials() (source credentials.Source, err error) {
	source = credentials.Source{CAFile: c.caFile, TokenFile: c.tokenFile}
	if c.asServer != "" {
		source.Server, err = certificateOf(c.asServer)
	} else if token := os.Getenv(tokenVariable); token != "" && !c.cmd.Flags().Changed("token-file") {
		source.TokenFile = ""
		if source.Token, err = secret.Parse(token); err != nil {
			err = fmt.Errorf("%s: %w", tokenVariable, err)
		}
	}
	return source, err
}

func asServerFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "as-server", "", "use the certificate that a server's config `file` names, which stands in for an admin token")
}

// certificateOf returns the files that a server's config file names.
func certificateOf(path string) (*pki.Files, error) {
	file, err := configfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--as-server: %w", err)
	}
	named := func(key string) string { return file.Resolve(file.Value(key)) }
	files := &pki.Files{CA: named("tls-ca"), Cert: named("tls-cert"), Key: named("tls-key"), PeerName: file.Value("tls-peer-name")}
	if files.CA == "" || files.Cert == "" || files.Key == "" {
		return nil, fmt.Errorf("--as-server: %s must set tls-ca, tls-cert and tls-key", path)
	}
	return files, nil
}
