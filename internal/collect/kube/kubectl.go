package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect"
)

// A Client runs kubectl. Its zero value uses the current context and its namespace.
type Client struct {
	Context, Namespace string
	Progress           *terminal.Progress // gets what kubectl says while it takes long, such as how to log in
}

// getLimit leaves time to log in.
const getLimit = 3 * time.Minute

var errNoKubectl = errors.New("a k8s: target needs kubectl on PATH: install it, or forward the port yourself and give localhost:PORT")

// arguments adds no other flag, since even --request-timeout keeps kubectl in a pod from finding its cluster.
func (c Client) arguments(arguments ...string) []string {
	if c.Context != "" {
		arguments = append(arguments, "--context="+c.Context)
	}
	if c.Namespace != "" {
		arguments = append(arguments, "--namespace="+c.Namespace)
	}
	return arguments
}

// get decodes what kubectl get prints for the arguments.
func (c Client) get(ctx context.Context, into any, arguments ...string) error {
	limited, cancel := context.WithTimeout(ctx, getLimit)
	defer cancel()
	cmd := exec.CommandContext(limited, "kubectl", c.arguments(append([]string{"get", "--output=json"}, arguments...)...)...)
	var said messages
	cmd.Stderr, cmd.WaitDelay = &said, 200*time.Millisecond
	if c.Progress != nil {
		defer time.AfterFunc(3*time.Second, func() { said.show(c.Progress) }).Stop()
		if term.IsTerminal(int(os.Stdin.Fd())) {
			cmd.Stdin = os.Stdin // a login plug-in may ask for a code
		}
	}
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return errNoKubectl
	case ctx.Err() != nil:
		return collect.ErrInterrupted
	case limited.Err() != nil:
		return &collect.Failure{Cause: "kubectl did not answer in time", Next: checkKubectl}
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return said.failure(err)
	}
	if err := json.Unmarshal(out, into); err != nil {
		return &collect.Failure{Cause: "kubectl printed something other than the object's JSON", Next: checkKubectl}
	}
	return nil
}

const checkKubectl = "see that kubectl get pods works, with the same --context and --namespace"

// messages keeps the end of kubectl's standard error.
type messages struct {
	mu       sync.Mutex
	text     []byte
	progress *terminal.Progress // nil until they are shown as they come
}

func (m *messages) Write(p []byte) (int, error) {
	const most = 16 << 10
	m.mu.Lock()
	defer m.mu.Unlock()
	m.text = append(m.text[max(len(m.text)-most, 0):], p...)
	m.print(p)
	return len(p), nil
}

func (m *messages) show(progress *terminal.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress = progress
	progress.Step("Waiting for kubectl")
	m.print(m.text)
}

func (m *messages) print(text []byte) {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && !logLine.Match(line) {
			m.progress.Step("%s", line)
		}
	}
}

func (m *messages) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return string(m.text)
}

var (
	logLine = regexp.MustCompile(`^[IWEF]\d{4} \d\d:`)
	denial  = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	absence = regexp.MustCompile(`\(NotFound\): (\S+) "([^"]+)" not found`)
)

// errNotFound is wrapped in the error for an object that does not exist.
var errNotFound = errors.New("check its name, --namespace and --context")

// failure explains why kubectl ended with err.
func (m *messages) failure(err error) error {
	text := m.String()
	if parts := denial.FindStringSubmatch(text); parts != nil {
		resource := strings.TrimSuffix(parts[2]+"."+parts[3], ".")
		return &collect.Failure{
			Cause: fmt.Sprintf("your Kubernetes login needs the verb %s on the resource %s in the namespace %s", parts[1], resource, parts[4]),
			Next:  "ask for a role with get on the workload, get and list on pods, and create on pods/portforward",
		}
	}
	if parts := absence.FindStringSubmatch(text); parts != nil {
		return fmt.Errorf("Kubernetes has no %s called %s: %w", strings.TrimSuffix(strings.TrimSuffix(parts[1], ".apps"), "s"), parts[2], errNotFound) //nolint:staticcheck // a proper noun
	}
	why := err.Error()
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !logLine.MatchString(line) {
			why = strings.TrimPrefix(line, "error: ")
		}
	}
	return &collect.Failure{Cause: "kubectl failed (" + why + ")", Next: checkKubectl}
}
