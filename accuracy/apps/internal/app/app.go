// Package app is the start-up code that the apps share. An app takes its
// traffic on -addr, serves pprof on -pprof, and has every fault repaired by -fixed.
package app

import (
	"flag"
	"log"
	"net/http"
	"os"
	"runtime"

	"github.com/redis/go-redis/v9"

	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

var pprofAddr = flag.String("pprof", "127.0.0.1:6060", "loopback address of the pprof endpoints")

// Backend returns the value of one of package backends' variables.
func Backend(variable string) string {
	value := os.Getenv(variable)
	if value == "" {
		log.Fatalf("%s is not set: the scorer starts the apps and their backends", variable)
	}
	return value
}

// Redis returns a client with room for so many commands at once.
func Redis(connections int) *redis.Client {
	options := service.Must(redis.ParseURL(Backend(backends.RedisVariable)))
	options.PoolSize = connections
	return redis.NewClient(options)
}

// Ready opens the pprof endpoints. Call it when start-up is over.
func Ready() {
	runtime.GC() // as any service that has run for a while has done
	listener := service.ListenAt(pprofAddr)
	go func() { log.Fatal(http.Serve(listener, nil)) }()
}

// Serve is the end of an HTTP app's main function.
func Serve(routes http.Handler) {
	Ready()
	log.Fatal(http.Serve(service.Listen(), routes))
}
