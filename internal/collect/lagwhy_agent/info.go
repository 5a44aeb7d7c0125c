// Code generated from agent/info.go. DO NOT EDIT.

package agent

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// started is as near to the start of the process as a package can tell.
var started = time.Now()

// info leaves out arguments, the environment and build flags, which can hold secrets.
type info struct {
	Name        string    `json:"name"`
	GoVersion   string    `json:"go_version"`
	Main        module    `json:"main"`
	Deps        []module  `json:"deps,omitempty"`
	GOMAXPROCS  int       `json:"gomaxprocs"`
	CPUs        int       `json:"cpus"`
	GOGC        int64     `json:"gogc,omitempty"` // -1 for off
	MemoryLimit int64     `json:"gomemlimit,omitempty"`
	Started     time.Time `json:"started"`
}

type module struct {
	Path    string `json:"path"`
	Version string `json:"version,omitempty"`
}

func (a *Agent) serveInfo(w http.ResponseWriter) {
	const noLimit = 1<<63 - 1
	about := info{
		GoVersion:  runtime.Version(),
		GOMAXPROCS: runtime.GOMAXPROCS(0),
		CPUs:       runtime.NumCPU(),
		GOGC:       setting("/gc/gogc:percent"),
		Started:    started,
	}
	if len(os.Args) > 0 {
		about.Name = filepath.Base(os.Args[0])
	}
	if limit := setting("/gc/gomemlimit:bytes"); limit != noLimit {
		about.MemoryLimit = limit
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		about.Main = describe(&build.Main)
		for _, dep := range build.Deps {
			about.Deps = append(about.Deps, describe(dep))
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(about) // only the client can fail
}

// describe gives a version only where it is that of the code in the binary.
func describe(m *debug.Module) module {
	version := m.Version
	if m.Replace != nil {
		version = ""
		if m.Replace.Path == m.Path {
			version = m.Replace.Version
		}
	}
	if version == "(devel)" {
		version = ""
	}
	return module{m.Path, version}
}

// setting reads a metric, because debug.SetGCPercent stops the world even to report its value.
func setting(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	if sample[0].Value.Kind() != metrics.KindUint64 {
		return 0
	}
	return int64(sample[0].Value.Uint64())
}
