// Command sqs stands in for LocalStack in tests of the docker runtime. It
// serves the simulator on LocalStack's port, beside a health page.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"

	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
)

func main() {
	// No token is valid here. It is printed to show that logs are cleared of it.
	if token := os.Getenv("LOCALSTACK_AUTH_TOKEN"); token != "" {
		log.Printf("licence refused for %s", token)
		os.Exit(55)
	}
	model, err := simulator.New(simulator.Options{})
	if err != nil {
		log.Fatal(err)
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(sqsapi.New(model).Serve(inner)) }()

	http.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: inner.Addr().String()}))
	http.HandleFunc("/_localstack/health", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"services": {"sqs": "running"}, "version": "simulator"}`)
	})
	log.Print("the simulator is standing in for LocalStack")
	log.Fatal(http.ListenAndServe(":4566", nil)) // Every interface of its container.
}
