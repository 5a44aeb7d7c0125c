package service

import (
	"fmt"
	"io"
	"net"
	_ "net/http/pprof"
	"os"
	"os/exec"
)

const childVariable = "ACCURACY_CHILD"

// inputs holds each child's standard input, whose closing ends the child.
var inputs []io.Closer

// Child runs serve in a copy of this process, so that its work is in none of
// the service's profiles, and returns the address that it listens on. The copy
// runs main as far as this call, so children come first in main, and it exits
// when the service does. It is handed argument, which only the service knows.
func Child(name, argument string, serve func(listener net.Listener, argument string)) (address string) {
	switch os.Getenv(childVariable) {
	case "":
	case name:
		listener := ListenAnywhere()
		fmt.Println(listener.Addr())
		go serve(listener, os.Getenv(childVariable+"_ARGUMENT"))
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	default:
		return "" // this process is a later child
	}

	child := exec.Command(Must(os.Executable()), os.Args[1:]...)
	child.Env = append(os.Environ(), childVariable+"="+name, childVariable+"_ARGUMENT="+argument, "GODEBUG=")
	child.Stderr = os.Stderr
	inputs = append(inputs, Must(child.StdinPipe()))
	output := Must(child.StdoutPipe())
	Check(child.Start())
	Must(fmt.Fscanln(output, &address))
	return address
}

// ChildPerConn is Child for a server that gives each connection a goroutine.
func ChildPerConn(name string, serve func(net.Conn)) (address string) {
	return Child(name, "", func(listener net.Listener, _ string) {
		for {
			conn := Must(listener.Accept())
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	})
}
