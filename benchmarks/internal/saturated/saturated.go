// Package saturated records the trace of a real net/http server that is given
// all the trivial requests that it can take: the densest trace that a service writes.
package saturated

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

const connections = 64

// Trace returns the path and size of a trace. It is the file at path if that
// exists. Otherwise a trace of so many megabytes is recorded there, or in the
// scratch directory dir if path is empty, from a server that also keeps so many sleeping goroutines.
func Trace(dir, path string, megabytes int64, sleepers int) (string, int64, error) {
	if path == "" {
		path = filepath.Join(dir, "saturated.trace")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", 0, err
	}
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		fmt.Fprintf(os.Stderr, "recording %d MB of trace\n", megabytes)
		if err := record(dir, path, megabytes*1e6, sleepers); err != nil {
			return "", 0, err
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", 0, err
	}
	return path, info.Size(), nil
}

func record(dir, path string, size int64, sleepers int) error {
	program, err := measure.Build(filepath.Join(dir, "server"), ".",
		"github.com/lagwhy/lagwhy/benchmarks/internal/saturated/server")
	if err != nil {
		return err
	}
	// A Unix socket gives the server the same events as TCP for much less CPU.
	socket, partial := filepath.Join(dir, "socket"), path+".partial"
	defer os.Remove(partial)
	server := exec.Command(program, socket, partial, strconv.FormatInt(size, 10), strconv.Itoa(sleepers))
	server.Stderr = os.Stderr
	stdout, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	var replies int
	if _, err = bufio.NewReader(stdout).ReadString('\n'); err == nil {
		replies, err = saturate(socket)
	}
	if err != nil {
		err = errors.Join(err, server.Process.Kill())
	}
	if err := errors.Join(err, server.Wait()); err != nil {
		return fmt.Errorf("recording: %w", err)
	}
	fmt.Fprintf(os.Stderr, "the server answered %s\n", units.Plural(replies, "request"))
	return os.Rename(partial, path)
}

// saturate keeps a request in flight on every connection until the server
// exits. One goroutine visits them in turn, so a reply is usually waiting.
func saturate(socket string) (replies int, err error) {
	request := []byte("GET / HTTP/1.1\r\nHost: server\r\n\r\n")
	var conns [connections]net.Conn
	for i := range conns {
		if conns[i], err = net.Dial("unix", socket); err != nil {
			return 0, err
		}
		defer conns[i].Close()
		if _, err := conns[i].Write(request); err != nil {
			return 0, err
		}
	}
	reply := make([]byte, 4096)
	for ; ; replies++ {
		conn := conns[replies%connections]
		n, err := conn.Read(reply)
		if err != nil {
			return replies, nil
		}
		if !bytes.HasSuffix(reply[:n], []byte("hello.")) {
			return replies, fmt.Errorf("unexpected reply %q", reply[:n])
		}
		if _, err := conn.Write(request); err != nil {
			return replies, nil
		}
	}
}
