// Hello is a web server for the hook to run. It answers with its arguments, and finishes its requests on SIGTERM.
//
// It listens on $ADDRESS and $PORT_HTTP. Without that port, $ADDRESS may have one, and otherwise it is 8080.
// The flags -crash and -status make a bad version, to try a rollback with.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	crash := flag.Bool("crash", false, "exit at once, with status 1")
	status := flag.Int("status", http.StatusOK, "answer every request with this HTTP status")
	flag.Parse()
	if *crash {
		log.Fatal("this version is broken")
	}
	if err := serve(*status, strings.Join(flag.Args(), " ")); err != nil {
		log.Fatal(err)
	}
}

func serve(status int, greeting string) error {
	server := &http.Server{Addr: listenAddress(), ReadHeaderTimeout: 10 * time.Second}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		fmt.Fprintln(w, greeting)
	})
	told, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	shutDown := make(chan error, 1)
	context.AfterFunc(told, func() { shutDown <- server.Shutdown(context.Background()) })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-shutDown
}

func listenAddress() string {
	host, port, err := net.SplitHostPort(os.Getenv("ADDRESS"))
	if err != nil {
		host = os.Getenv("ADDRESS")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), cmp.Or(os.Getenv("PORT_HTTP"), port, "8080"))
}
