package launch

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"
)

// isIdle reports whether a process uses next to no CPU for a moment.
func isIdle(ctx context.Context, pid int) bool {
	const moment, noise = 300 * time.Millisecond, 1 // tick of 10 ms
	before, ok := cpuTicks(pid)
	select {
	case <-time.After(moment):
	case <-ctx.Done():
		return false
	}
	after, still := cpuTicks(pid)
	return ok && still && after-before <= noise
}

func cpuTicks(pid int) (ticks int, ok bool) {
	const user, system = 11, 12 // among the fields after the name, which may have spaces
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) <= system {
		return 0, false
	}
	inUser, _ := strconv.Atoi(string(fields[user]))
	inSystem, _ := strconv.Atoi(string(fields[system]))
	return inUser + inSystem, true
}
