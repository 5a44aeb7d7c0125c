package main

import (
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/specimens/kv"
	"github.com/lagwhy/lagwhy/accuracy/specimens/minisql"
)

// Backends and clients run in child processes, so that their work is in no profile.
const roleVariable = "SPECIMEN_ROLE"

// children keeps each child's input open. It closes when this process ends,
// however that happens, and the child then exits.
var children []io.Closer

// clients holds the roles that act on the parent, given an address of its.
var clients = map[string]func(address string){
	"visitor":     visit,
	"analysts":    askForReports,
	"grpc-client": callGRPC,
	"line-client": callLines,
}

// childCommand runs this program in a role: a word, and perhaps a space and an argument.
func childCommand(role string) *exec.Cmd {
	child := exec.Command(must(os.Executable()))
	child.Env = append(os.Environ(), roleVariable+"="+role, "GODEBUG=")
	return child
}

// startChild returns the address on which the new child listens.
func startChild(role string) (address string) {
	child := childCommand(role)
	children = append(children, must(child.StdinPipe()))
	output := must(child.StdoutPipe())
	must(0, child.Start())
	must(fmt.Fscanln(output, &address))
	return address
}

// runChild plays this process's role, if it has one, until its input ends.
func runChild() bool {
	role, argument, _ := strings.Cut(os.Getenv(roleVariable), " ")
	switch role {
	case "":
		return false
	case "http":
		fmt.Println(httptest.NewServer(newBackend()).URL)
	case "https":
		fmt.Println(httptest.NewTLSServer(newBackend()).URL)
	case "kv":
		fmt.Println(servePerConn(listen(), kv.Serve))
	case "sql":
		fmt.Println(servePerConn(listen(), minisql.Serve))
	case "collector":
		dir := must(os.MkdirTemp("", "specimen"))
		defer os.RemoveAll(dir)
		fmt.Println(servePerConn(must(net.Listen("unix", filepath.Join(dir, "s"))), serveCollector))
	case "checksum":
		fmt.Print(checksum(must(io.ReadAll(os.Stdin))))
	default:
		go clients[role](argument)
		fmt.Println("-")
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	return true
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// servePerConn gives each connection a goroutine, and returns the listener's address.
func servePerConn(listener net.Listener, serve func(net.Conn)) string {
	go func() {
		for {
			conn := must(listener.Accept())
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// atRate calls do so many times a second, however long each call takes. It never returns.
func atRate(perSecond int, do func()) {
	for range time.Tick(time.Second / time.Duration(perSecond)) {
		go do()
	}
}

// visit asks the parent for url ten times a second, as a second kind of user.
func visit(url string) {
	atRate(10, func() { fetch(pooledClient, url) })
}
