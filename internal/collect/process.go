package collect

import (
	"debug/buildinfo"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// DescribeProgram returns what a Go binary, and the environment that it is started with, say of a process.
func DescribeProgram(binary string, environment []string) (capture.Process, error) {
	build, err := buildinfo.ReadFile(binary)
	if err != nil {
		return capture.Process{}, err
	}
	return DescribeBuild(build, environment), nil
}

// DescribeBuild is DescribeProgram for a binary that has been read.
func DescribeBuild(build *debug.BuildInfo, environment []string) capture.Process {
	process := DescribeEnvironment(environment)
	process.GoVersion, process.Main = build.GoVersion, describeModule(&build.Main)
	for _, dep := range build.Deps {
		process.Deps = append(process.Deps, describeModule(dep))
	}
	return process
}

// DescribeEnvironment returns the collector's settings among NAME=VALUE entries.
func DescribeEnvironment(environment []string) (process capture.Process) {
	for _, entry := range environment {
		switch name, value, _ := strings.Cut(entry, "="); name {
		case "GOGC":
			if process.GOGC, _ = strconv.Atoi(value); value == "off" || process.GOGC < 0 {
				process.GOGC = -1
			}
		case "GOMEMLIMIT":
			process.MemoryLimit = memoryLimit(value)
		}
	}
	return process
}

// describeModule gives a version only where it is that of the code in the binary.
func describeModule(m *debug.Module) stack.Module {
	code := m
	if m.Replace != nil {
		code = m.Replace
	}
	if code.Path != m.Path || code.Version == "(devel)" {
		return stack.Module{Path: m.Path}
	}
	return stack.Module{Path: m.Path, Version: code.Version}
}

// memoryLimit reads GOMEMLIMIT as the runtime does. It returns 0 for no limit.
func memoryLimit(value string) int64 {
	shift := 0
	for i, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if number, ok := strings.CutSuffix(value, unit); ok {
			value, shift = number, 10*(i+1)
		}
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(value, "B"), 10, 64-shift)
	if err != nil || n < 0 {
		return 0
	}
	return n << shift
}
