package strictjson

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

func items(count int, item string) string { return strings.Repeat(item+",", count-1) + item }

func TestALongListIsRefusedBeforeItIsDecoded(t *testing.T) {
	for want, body := range map[string]string{
		"workloads: has too many items; the limit is 500000":                                     `{"workloads": [` + items(spec.MaxWorkloads+1, `{}`) + `]}`,
		"delete.hosts: has too many items; the limit is 50000":                                   `{"delete": {"hosts": [` + items(500_000, `""`) + `]}}`,
		"workloads[1].ports: has too many items; the limit is 256":                               `{"workloads": [{}, {"p\u006frts": [` + items(500_000, `1`) + `]}]}`,
		"hosts[0].labels: has too many items; the limit is 256 on a workload and 1024 on a host": `{"hosts": [{"labels": {` + items(500_000, `"k": ""`) + `}}]}`,
	} {
		data := []byte(body)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Decode(data, new(api.Apply))
		runtime.ReadMemStats(&after)
		if fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
		allowed := uint64(1 << 20)
		if strings.Contains(body, `\u`) {
			// To name an escaped field the library makes room for the body, twice under the race detector.
			allowed = 3 * uint64(len(data))
		}
		if spent := after.TotalAlloc - before.TotalAlloc; spent > allowed {
			t.Errorf("%s: allocated %d bytes for a body of %d", want, spent, len(data))
		}
	}
}

func TestCountingLeavesAloneWhatIsWithinItsLimitOrOpaque(t *testing.T) {
	long := `{"ports": [` + items(uncountedBytes, `1`) + `]}`
	body := `{"hosts": [` + items(spec.MaxHosts, `{}`) + `], "workloads": [{"data": ` + long + `, "status": ` + long + `}]}`
	if err := Decode([]byte(body), new(api.Apply)); err != nil {
		t.Error(err)
	}
	if err := Decode([]byte(body[:len(body)/2]), new(api.Apply)); !strings.Contains(fmt.Sprint(err), "malformed JSON") {
		t.Errorf("half a body: %v", err)
	}
}
