// The other files here are a copy of the module in /agent, which go generate
// makes and a test holds to. go install refuses a module with a replace directive,
// and requiring the agent by version would keep a clone from building its own.
//
// The folder has the name that run gives the package, by which reports know its frames.

package agent

import "embed"

//go:generate go test -run TestCopyIsCurrent -update

// Source is the agent's code, which "lagwhy run" compiles into the program that it starts.
//
//go:embed agent.go capture.go flight.go flight_old.go host.go host_files.go host_linux.go host_other.go info.go metrics.go profiles.go run*.go
var Source embed.FS
