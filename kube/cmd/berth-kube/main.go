// Command berth-kube makes Berth the scheduler of a Kubernetes cluster. docs/kubernetes.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/version"
	"github.com/berth/berth/kube/internal/bridge"
	"github.com/berth/berth/kube/internal/kubeapi"
	"github.com/berth/berth/kube/internal/nodes"
)

// The exit codes are those of berth.
const (
	exitOK      = 0
	exitDiffers = 1
	exitFailed  = 2
)

// minGarbageBytes is the least that the heap may grow by between two collections.
const minGarbageBytes = 48 << 20

const usage = `berth-kube makes Berth the scheduler of a Kubernetes cluster.

Usage:
  berth-kube [flags]        mirror Nodes and pods in Berth, and bind the pods that name this scheduler
  berth-kube diff [flags]   print what --write-labels would change on the Nodes; exit 1 if anything
  berth-kube version        print the version

Flags:
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	o := newOptions()
	command, err := o.parse(args)
	differs := false
	switch {
	case errors.Is(err, pflag.ErrHelp), command == "help":
		fmt.Fprint(stdout, usage, o.flags.FlagUsages())
		return exitOK
	case err != nil:
	case command == "version":
		fmt.Fprintln(stdout, "berth-kube", version.String())
	case command == "diff":
		differs, err = diff(ctx, o, stdout, stderr)
	case command == "":
		err = serve(ctx, o, stderr)
	default:
		err = fmt.Errorf("there is no command %q; see 'berth-kube --help'", command)
	}
	switch {
	case err != nil && o.logFormat == formatJSON:
		hclog.New(&hclog.LoggerOptions{Output: stderr, JSONFormat: true}).Error(err.Error())
		return exitFailed
	case err != nil:
		fmt.Fprintln(stderr, "berth-kube:", err)
		return exitFailed
	case differs:
		return exitDiffers
	}
	return exitOK
}

func diff(ctx context.Context, o *options, stdout, stderr io.Writer) (differs bool, err error) {
	kube, berth, err := o.connect()
	if err != nil {
		return false, err
	}
	if err := kube.CheckPermissions(ctx, kubeapi.ToDiff); err != nil {
		return false, err
	}
	return nodes.Diff(ctx, kube, berth, stdout, stderr)
}

func serve(ctx context.Context, o *options, stderr io.Writer) error {
	log, err := o.logger(stderr)
	if err != nil {
		return err
	}
	klog.SetLogger(logr.New(klogSink{log.Named("kubernetes")}))
	kube, berth, err := o.connect()
	if err != nil {
		return err
	}
	b, err := bridge.New(ctx, bridge.Config{Kube: kube, Berth: berth, SchedulerName: o.schedulerName, WriteLabels: o.writeLabels, Log: log})
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	server := &http.Server{Handler: b.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	defer server.Close()
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("health and metrics are no longer served", "error", err)
		}
	}()
	log.Info("starting", "version", version.String(), "scheduler", o.schedulerName, "write-labels", o.writeLabels, "listen", listener.Addr().String())
	// A small heap would be collected many times a second in a burst of pods. These bytes are never touched, so they take no memory.
	ballast := make([]byte, minGarbageBytes)
	defer runtime.KeepAlive(ballast)
	return b.Run(ctx)
}
