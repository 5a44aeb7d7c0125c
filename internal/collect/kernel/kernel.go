// Package kernel samples a process's stacks with perf_event_open, from its own code through C and into the kernel.
package kernel

import (
	"bytes"
	"context"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// What names the evidence where it is missing.
const What = "kernel stacks"

// Sample adds the profile of a process to c, once ctx has ended.
func Sample(ctx context.Context, pid int, c *capture.Capture) error {
	p, err := Profile(ctx, pid)
	var data bytes.Buffer
	if err == nil {
		err = p.Write(&data)
	}
	if err != nil {
		return err
	}
	for _, warning := range p.Warnings {
		c.Warn("%s: %s", What, warning)
	}
	c.Add(capture.Part{Name: "kernel.pprof", Kind: capture.Kernel, Taken: p.Time}, data.Bytes())
	return nil
}
