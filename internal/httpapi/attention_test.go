package httpapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/pki"
)

func TestStatusSaysWhatNeedsAttention(t *testing.T) {
	t.Parallel()
	security := must(localcluster.NewSecurity(t.TempDir()))
	admin := start(t, security).admin
	status := must(admin.Status(t.Context()))
	if expires := must(pki.Load(security.Files)).Expires(); status.Attention != nil || !status.Peers[0].CertificateExpires.Equal(expires) {
		t.Errorf("want no concern, and a certificate until %s: %+v", expires, status)
	}
	must(admin.PutWorkload(t.Context(), api.Workload{Name: "web", Replicas: new(2)}))
	err := localcluster.Await(t.Context(), func() error {
		if got := fmt.Sprint(must(admin.Status(t.Context())).Attention); !strings.Contains(got, "2 pending replicas of 1 workload: web") {
			return fmt.Errorf("got %s", got)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
