// Package service is the start-up code that all the services share.
package service

import (
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
)

var (
	addr  = flag.String("addr", "127.0.0.1:8080", "loopback address to listen on")
	fixed = flag.Bool("fixed", false, "run without the fault")
	parse = sync.OnceFunc(flag.Parse)
)

// Fixed reports whether the service should run without its fault.
func Fixed() bool {
	parse()
	return *fixed
}

// Listen opens the address given by -addr, which tells callers that the
// service is ready.
func Listen() net.Listener { return ListenAt(addr) }

// Address returns the value of -addr.
func Address() string {
	parse()
	return *addr
}

// ListenAt opens the address that a flag holds.
func ListenAt(address *string) net.Listener {
	parse()
	local := Must(net.ResolveTCPAddr("tcp", *address))
	if !local.IP.IsLoopback() {
		log.Fatalf("%s is not on loopback, and a service listens nowhere else", *address)
	}
	return Must(net.ListenTCP("tcp", local))
}

// ListenAnywhere opens a free port on loopback.
func ListenAnywhere() net.Listener {
	return Must(net.Listen("tcp", "127.0.0.1:0"))
}

// Run serves work at /work, beside net/http/pprof, and never returns.
func Run(work http.HandlerFunc) {
	http.Handle("/work", work)
	runtime.GC() // as any service that has run for a while has done
	log.Fatal(http.Serve(Listen(), nil))
}

// ScratchFile returns an open file that disappears with the process.
func ScratchFile() *os.File {
	file := Must(os.CreateTemp("", "accuracy"))
	os.Remove(file.Name())
	return file
}

// Failed answers with err, if there is one, and reports whether there was.
func Failed(w http.ResponseWriter, err error) bool {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	return err != nil
}

// Check ends the process on an error that it cannot serve with.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
