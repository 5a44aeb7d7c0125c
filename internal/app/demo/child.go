package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

// ChildCommand is the hidden subcommand of lagwhy that calls Serve.
const ChildCommand = "demo-service"

const (
	anyLoopbackPort = "127.0.0.1:0"
	startTimeout    = time.Minute
)

// The services import net/http/pprof, which puts its handlers on the default
// mux. They serve them from a mux of their own, and no other command should.
func init() { http.DefaultServeMux = new(http.ServeMux) }

// Addresses is what a child tells its parent once it is listening.
type Addresses struct {
	Profiles string // host:port of the pprof endpoints
	Load     string // a URL
}

// Serve is the child's side. It writes its Addresses to out, and serves until
// lifeline ends. That is a pipe from the parent, which the operating system
// closes however the parent dies.
func (c Case) Serve(fixed bool, lifeline io.Reader, out io.Writer) error {
	backend.ServeIfChild()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // an error ends it as well
		cancel()
	}()

	listener, err := service.Listen(anyLoopbackPort)
	if err != nil {
		return err
	}
	defer listener.Close()
	handler, base, err := c.start(ctx, listener.Addr(), fixed)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(out).Encode(Addresses{listener.Addr().String(), base + c.Path}); err != nil {
		return err
	}
	return service.Serve(ctx, listener, handler)
}

// A Child is a case running in a process of its own, so that the evidence holds nothing of the load.
type Child struct {
	Addresses
	PID    int
	Exited <-chan struct{}

	process *os.Process
}

// Start runs this executable again to serve the case, and returns once it listens. The caller stops it.
func (c Case) Start(ctx context.Context, fixed bool) (*Child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("the demo runs lagwhy a second time, and cannot find it: %w", err)
	}
	cmd := exec.Command(self, ChildCommand, c.Name, "--fixed="+strconv.FormatBool(fixed))
	cmd.Args[0] = c.Name // what the evidence will call it
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	if _, err := cmd.StdinPipe(); err != nil { // the lifeline: cmd keeps it open until Wait returns
		return nil, err
	}
	greeting, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the %s service: %w", c.Name, err)
	}
	exited := make(chan struct{})
	child := &Child{PID: cmd.Process.Pid, Exited: exited, process: cmd.Process}

	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	spare := context.AfterFunc(starting, child.kill)
	err = json.NewDecoder(greeting).Decode(&child.Addresses)
	spared := spare()
	go func() {
		_ = cmd.Wait() // it ends by being killed, so its status says nothing
		close(exited)
	}()
	if err == nil && spared {
		return child, nil
	}

	child.Stop()
	if ctx.Err() != nil {
		return nil, fmt.Errorf("interrupted before the %s service had started", c.Name)
	}
	complaint := strings.TrimSpace(strings.TrimPrefix(complaints.String(), "lagwhy: "))
	return nil, fmt.Errorf("the %s service did not start: %s", c.Name, cmp.Or(complaint, "it was killed, or the machine is too busy; try again"))
}

// Stop ends the child and waits until it is gone. It may be called again.
func (c *Child) Stop() {
	c.kill()
	<-c.Exited
}

func (c *Child) kill() { _ = c.process.Kill() } // it fails only if the child is gone already
