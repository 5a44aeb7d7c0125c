//go:build !linux

package inspect

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("inspect works only on Linux. Here, take a goroutine dump and a heap profile, and give them to lagwhy analyze")

// Take copies a running process, on Linux.
func Take(context.Context, int, Options) (*Copy, error) { return nil, errNotLinux }

// Core inspects a core file, on Linux.
func Core(context.Context, string, Options) (*Result, error) { return nil, errNotLinux }

// AwaitExit has nothing to do, since no process is ever stopped.
func AwaitExit(int) {}
