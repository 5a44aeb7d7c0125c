package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
)

// Core inspects a core file. Without options.Binary, the program must be where it was when it ran.
func Core(ctx context.Context, path string, options Options) (result *Result, err error) {
	defer frugally()()
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be opened: %w. Name a core file or a process ID", path, errors.Unwrap(err))
	}
	core, err := image.OpenCore(path)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	defer core.Close()
	if core.Executable == "" && options.Binary == "" {
		return nil, fmt.Errorf("%s does not say which program it is of: name that with --binary", path)
	}
	files := binaries{free: image.FreeMemory()}
	defer files.close()

	options.Progress.Status("Walking the heap")
	defer options.Progress.Clear()
	err = guard(func() error {
		binary, err := files.find(core, core.Executable, options.Binary)
		if err != nil {
			return err
		}
		runtime, err := snapshot.Locate(binary, core)
		if err != nil {
			return err
		}
		s, err := runtime.Take()
		if err != nil {
			return err
		}
		result, err = analyse(ctx, s, info.ModTime())
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot inspect %s: %w", path, err)
	}
	result.Name, result.Core = filepath.Base(cmp.Or(core.Executable, options.Binary)), true
	if signal := syscall.Signal(core.Signal); signal != unix.SIGSTOP && signal != unix.SIGTRAP { // gcore's own
		result.Signal = unix.SignalName(signal)
	}
	return result, nil
}
