package connection

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/client"
)

// FailFastClient returns a client for shell completion, from the flags of the command being completed. It
// calls giveUp once every server has failed twice, where an ordinary client would wait for a restart.
func FailFastClient(cmd *cobra.Command, timeout time.Duration, giveUp func()) (*client.Client, error) {
	c, flags := &Flags{cmd: cmd, timeout: timeout}, cmd.Flags()
	c.servers, _ = flags.GetStringSlice("server") // a flag that the command lacks is empty
	c.caFile, _ = flags.GetString("ca-file")
	c.tokenFile, _ = flags.GetString("token-file")
	c.asServer, _ = flags.GetString("as-server")
	var failures atomic.Int64
	return c.clientThrough(func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil && failures.Add(1) > 2*int64(len(c.servers)) {
			giveUp()
		}
		return response, err
	})
}
