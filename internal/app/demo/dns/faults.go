package dns

import (
	"fmt"
	"strings"
)

// Faults says which of the server's faults are switched on. The zero value is
// the fixed form. It is a flag.Value.
type Faults struct {
	Backlog  bool // no limit on the queries in progress
	Socket   bool // every reply leaves through one socket
	Rand     bool // one locked generator makes every weighted choice
	Cache    bool // one goroutine hears of every cache hit
	Stack    bool // deep calls on each query's new goroutine
	Log      bool // a debug message is built and then not written
	Reverse  bool // names are reversed with Split and +=
	Location bool // a new record for every location lookup
}

// AllFaults is the slow form.
func AllFaults() Faults {
	var f Faults
	for _, fault := range f.switches() {
		*fault.on = true
	}
	return f
}

type faultSwitch struct {
	name string
	on   *bool
}

func (f *Faults) switches() []faultSwitch {
	return []faultSwitch{
		{"backlog", &f.Backlog}, {"socket", &f.Socket}, {"rand", &f.Rand}, {"cache", &f.Cache},
		{"stack", &f.Stack}, {"log", &f.Log}, {"reverse", &f.Reverse}, {"location", &f.Location},
	}
}

func (f Faults) String() string {
	var names []string
	for _, fault := range f.switches() {
		if *fault.on {
			names = append(names, fault.name)
		}
	}
	return strings.Join(names, ",")
}

// Set switches on the faults in a comma-separated list, and the others off.
func (f *Faults) Set(list string) error {
	*f = Faults{}
	switches := map[string]*bool{}
	for _, fault := range f.switches() {
		switches[fault.name] = fault.on
	}
	for name := range strings.SplitSeq(list, ",") {
		on, ok := switches[strings.TrimSpace(name)]
		if !ok {
			return fmt.Errorf("no fault is called %q: choose among %s", name, AllFaults())
		}
		*on = true
	}
	return nil
}
