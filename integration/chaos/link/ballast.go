package link

import (
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/berth/berth/api"
)

const ballastEach = 60_000 // under the limit on a workload's data

// Ballast returns workloads with no replicas that hold about some bytes of data, to load a link with.
func Ballast(bytes int) (body api.Apply) {
	for i := range bytes / ballastEach {
		data := `{"ballast":"` + strings.Repeat(rand.Text(), ballastEach/26) + `"}`
		body.Workloads = append(body.Workloads, api.Workload{Name: "ballast-" + strconv.Itoa(i), Replicas: new(0), Data: []byte(data)})
	}
	return body
}
