// Orchestrator asks Berth for placements, and keeps a copy running for each. See README.md.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/client"
)

// The pause before starting over doubles while runs keep failing at once.
const (
	firstPause = 250 * time.Millisecond
	maxPause   = 5 * time.Second
)

func main() {
	o := orchestrator{workload: api.Workload{Handover: "1m"}}
	servers := flag.String("server", cmp.Or(os.Getenv("BERTH_SERVER"), api.DefaultAddress), "the servers' `addresses`, as a comma list")
	caFile := flag.String("ca-file", "", "`file` with the cluster's CA; the token goes in BERTH_TOKEN")
	flag.StringVar(&o.workload.Name, "name", "web", "the workload's name")
	o.workload.Replicas = flag.Int("replicas", 2, "how many copies to run")
	flag.StringVar(&o.workload.TTL, "ttl", "30s", "how long the placements outlive this program")
	flag.StringVar(&o.copies.dir, "dir", "copies", "`directory` that records the running copies")
	flag.Parse()
	if o.copies.driver = flag.Args(); len(o.copies.driver) == 0 {
		log.Fatal("give a command, such as echo; it is run with 'start HOST ID' and 'stop HOST ID'")
	}
	var err error
	if o.berth, err = connect(*servers, *caFile); err != nil {
		log.Fatal(err)
	}
	// A restart, a 410 and a lost lease are all handled alike: request the placements, and list them again.
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		began := time.Now()
		switch err := o.run(context.Background()); {
		case errors.Is(err, api.CodeInvalid), errors.Is(err, api.CodeUnauthorized), errors.Is(err, api.CodeForbidden):
			log.Fatal(err)
		case errors.Is(err, api.CodeGone):
			log.Print("missed some events; listing again")
		default:
			log.Printf("starting over: %v", err)
		}
		if time.Since(began) > maxPause {
			pause = firstPause
		}
		time.Sleep(pause)
	}
}

func connect(servers, caFile string) (*client.Client, error) {
	config := client.Config{Servers: strings.Split(servers, ","), Token: os.Getenv("BERTH_TOKEN")}
	if caFile != "" {
		ca, err := os.ReadFile(caFile)
		if err != nil {
			return nil, err
		}
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !config.TLS.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("%s holds no certificate", caFile)
		}
	}
	return client.New(config)
}
