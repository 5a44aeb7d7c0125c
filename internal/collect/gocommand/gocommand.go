// Package gocommand runs the go command so that stopping it leaves nothing behind.
package gocommand

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A Go is where and how to run the go command.
type Go struct {
	Dir string
	Env []string // added to the process's own
}

// Run returns what go printed. If go fails, the error holds its standard error.
func (g Go) Run(ctx context.Context, args ...string) (stdout, stderr []byte, err error) {
	// An interrupted go command leaves its work directory, so that goes inside one of ours.
	work, err := os.MkdirTemp("", "lagwhy-go-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(work)

	var out, messages bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = g.Dir, &out, &messages
	cmd.Env = append(append(cmd.Environ(), "GOTMPDIR="+work), g.Env...)
	cmd.WaitDelay = 2 * time.Second
	KillWithChildren(cmd)
	switch err = cmd.Run(); {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("the go command is not on PATH: install Go from https://go.dev/dl")
	case messages.Len() > 0:
		err = errors.New(strings.TrimSpace(messages.String()))
	default:
		err = fmt.Errorf("go %s: %w", args[0], err)
	}
	return out.Bytes(), messages.Bytes(), err
}
