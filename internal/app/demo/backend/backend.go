// Package backend is the other services that the examples call: a bank, a
// warehouse, a store of sessions and a store of orders. They run in a process
// of their own, so that an example's evidence holds its calls and not their work.
package backend

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
)

// childVariable marks the copy of this program that serves.
const childVariable = "LAGWHY_DEMO_BACKEND"

// A Client calls the backend. It is safe for concurrent use.
type Client struct {
	base string
	http *http.Client
}

// Start runs this program again, with the same arguments, and returns a client
// once that copy has reached ServeIfChild. The copy ends with ctx, or with this process.
func Start(ctx context.Context) (*Client, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("the backend is a copy of this program, which cannot be found: %w", err)
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), childVariable+"=1")
	if _, err := cmd.StdinPipe(); err != nil { // the lifeline: cmd keeps it open until Wait returns
		return nil, err
	}
	greeting, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the backend: %w", err)
	}
	var address string
	_, err = fmt.Fscanln(greeting, &address)
	go func() { _ = cmd.Wait() }() // it ends by being killed, so its status says nothing
	if err != nil {
		return nil, fmt.Errorf("the backend did not start: %w", err)
	}
	return &Client{"http://" + address, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}, nil
}

// ServeIfChild serves and then exits, in a process that Start made. Any other returns at once.
func ServeIfChild() {
	if os.Getenv(childVariable) == "" {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends it as well
		os.Exit(0)
	}()
	fmt.Fprintln(os.Stderr, serve(os.Stdout))
	os.Exit(2)
}

// Get decodes the JSON at path into reply.
func (c *Client) Get(ctx context.Context, path string, reply any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+path, nil)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Path, response.Status)
	}
	return json.Unmarshal(body, reply)
}
