package kube

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect"
)

// forwardLimit is how long kubectl may take to listen.
const forwardLimit = 30 * time.Second

// A forward is one run of kubectl port-forward. kubectl ends by itself at the first connection that fails in the pod.
type forward struct {
	address string // on loopback; set before ready is closed
	ready   chan struct{}
	ended   chan struct{}
	err     error // why it ended; set before ended is closed
	said    messages
	kill    func()
}

var listening = regexp.MustCompile(`^Forwarding from (127\.0\.0\.1:\d+) ->`)

// startForward starts a kubectl that Ctrl-C does not reach, since evidence is still
// fetched after that, and that ends when lagwhy does, however that is.
func (p Pod) startForward(port int) (*forward, error) {
	path, err := exec.LookPath("kubectl")
	if err != nil {
		return nil, errNoKubectl
	}
	output, outputEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer outputEnd.Close()
	f := &forward{ready: make(chan struct{}), ended: make(chan struct{})}
	cmd := tethered(path, p.client.arguments("port-forward", "--address=127.0.0.1", "pod/"+p.Name(), fmt.Sprintf(":%d", port)))
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = outputEnd, &f.said, 200*time.Millisecond
	if f.kill, err = startTethered(cmd); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	go func() {
		defer output.Close()
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if match := listening.FindStringSubmatch(lines.Text()); match != nil {
				f.address = match[1]
				close(f.ready)
				break
			}
		}
		_, _ = io.Copy(io.Discard, output) // it prints a line for each connection
	}()
	go func() {
		defer close(f.ended)
		if f.err = cmd.Wait(); f.err == nil {
			f.err = io.EOF
		}
		f.kill()
	}()
	return f, nil
}

// await waits until the forward listens.
func (f *forward) await(ctx context.Context) error {
	select {
	case <-f.ready:
		return nil
	case <-f.ended:
		return f.said.failure(f.err)
	case <-ctx.Done():
		return collect.ErrInterrupted
	case <-time.After(forwardLimit):
		f.stop()
		return &collect.Failure{Cause: "kubectl port-forward did not begin in time", Next: "see that it works by hand, and that the pod's node is up"}
	}
}

func (f *forward) hasEnded() bool {
	select {
	case <-f.ended:
		return true
	default:
		return false
	}
}

func (f *forward) stop() {
	f.kill()
	<-f.ended
}
