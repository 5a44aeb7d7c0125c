package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// goTestFlags are the user's flags for go test, sorted by who takes them.
type goTestFlags struct {
	build     []string // for the go command
	binary    []string // for every run of the test binary
	pattern   string   // -bench
	benchtime string
	cpu       string
	count     int
}

// The flags of go help build and go help testflag that take a value, and those that do not.
var (
	buildValues   = strings.Fields("asmflags buildmode compiler covermode coverpkg gccgoflags gcflags installsuffix ldflags mod modfile overlay p pgo pkgdir tags toolexec")
	buildSwitches = strings.Fields("a asan buildvcs cover linkshared modcacherw msan race trimpath")
	testValues    = strings.Fields("bench benchtime count cpu parallel run shuffle skip timeout vet")
	testSwitches  = strings.Fields("failfast fullpath short")
	// These change nothing that bench keeps.
	needless = strings.Fields("benchmem json v x")
	refused  = strings.Fields("C blockprofile blockprofilerate c coverprofile cpuprofile exec fuzz list memprofile memprofilerate mutexprofile mutexprofilefraction n o outputdir trace work")
)

// parseFlags sorts args as go test does: what it does not know belongs to the package's own tests.
func parseFlags(args []string) (goTestFlags, error) {
	f := goTestFlags{pattern: ".", benchtime: defaultBenchtime}
	ownValue := false // the last flag was the package's own, and may take a value
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "-args" || arg == "--args" {
			f.binary = append(f.binary, args[i+1:]...)
			break
		}
		if !strings.HasPrefix(arg, "-") && !ownValue {
			return f, fmt.Errorf("%q is not a go test flag: name packages before the --", arg)
		}
		name, value, joined := strings.Cut(strings.TrimPrefix(strings.TrimLeft(arg, "-"), "test."), "=")
		if !strings.HasPrefix(arg, "-") {
			name = ""
		}
		if !joined && (slices.Contains(buildValues, name) || slices.Contains(testValues, name)) {
			if i++; i == len(args) {
				return f, fmt.Errorf("%s needs a value", arg)
			}
			value, joined = args[i], true
		}
		whole := name
		if joined {
			whole += "=" + value
		}
		ownValue = false
		switch {
		case slices.Contains(refused, name):
			return f, fmt.Errorf("bench cannot pass on -%s, because it runs and profiles the benchmarks itself: leave it out", name)
		case slices.Contains(buildValues, name) || slices.Contains(buildSwitches, name):
			f.build = append(f.build, "-"+whole)
		case slices.Contains(needless, name) || name == "run" || name == "vet": // no test is run, nor vet
		case name == "bench":
			f.pattern = value
		case name == "benchtime":
			f.benchtime = value
		case name == "cpu":
			f.cpu = value
		case name == "count":
			if f.count, _ = strconv.Atoi(value); f.count < 1 {
				return f, fmt.Errorf("-count must be a number of runs, not %q", value)
			}
		case slices.Contains(testValues, name) || slices.Contains(testSwitches, name):
			f.binary = append(f.binary, "-test."+whole)
		default:
			f.binary, ownValue = append(f.binary, arg), name != "" && !joined
		}
	}
	return f, nil
}
