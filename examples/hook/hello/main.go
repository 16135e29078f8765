// Hello is a web server for the hook to run. It listens on $ADDRESS, and answers with its arguments.
package main

import (
	"cmp"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	log.Fatal(http.ListenAndServe(cmp.Or(os.Getenv("ADDRESS"), "127.0.0.1:8080"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, strings.Join(os.Args[1:], " "))
	})))
}
