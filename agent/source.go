package agent

import "embed"

// Source is this package's own code, which "lagwhy run" compiles into the
// program that it starts. The linker drops it from programs that do not use it.
//
//go:embed agent.go capture.go flight.go flight_old.go host.go host_files.go host_linux.go host_other.go info.go metrics.go profiles.go run*.go
var Source embed.FS
