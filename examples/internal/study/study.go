// Package study says how each case study is run, for the investigate command and the tests alike.
package study

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/report"
)

// A Study is one lagwhy command, in a slow and a fixed form. Commands run in
// the examples folder. In them, ADDR and PPROF stand for free loopback addresses.
type Study struct {
	Name    string
	Summary string

	command string // lagwhy's arguments, up to the --
	slow    form
	fixed   form
	flood   bool // add a --rate well above what the slow form can serve on this machine
}

type form struct {
	flags string // more of lagwhy's
	args  string // after the --
}

const floodFactor = 1.6

// All returns the studies.
func All() []Study {
	web := func(name, summary, command, args string) Study {
		args = "-addr ADDR " + args
		return Study{Name: name, Summary: summary, command: command, slow: form{args: args}, fixed: form{args: args + " -fixed"}}
	}
	dns := func(name, summary, faults string, flood bool) Study {
		s := web(name, summary, "run ./dns --load dns://ADDR/www.example.com --duration 5s", "-pprof PPROF")
		if faults != "" {
			s.slow.args += " -faults " + faults
		}
		if s.flood = flood; !flood {
			s.command += " -c 100"
		}
		return s
	}
	const search = "run ./search --load http://ADDR/search?term=harbour -c 100"
	return []Study{
		dns("dns", "a DNS server with all its faults, under a flood", "", true),
		dns("dns-backlog", "no limit on queries in progress, behind the slow cache", "backlog,cache", true),
		dns("dns-socket", "every reply through one socket", "socket", false),
		dns("dns-rand", "one locked random generator", "rand", false),
		dns("dns-cache", "one goroutine behind every cache hit", "cache", false),
		dns("dns-stack", "deep calls on new goroutines", "stack", false),
		dns("dns-log", "a debug message that is switched off", "log", false),
		dns("dns-reverse", "Split and += in a loop", "reverse", false),
		dns("dns-location", "a record that escapes", "location", false),
		web("tail", "p99 jumps on an idle machine", "run ./tail --load http://ADDR/changes --rate 20", ""),
		web("search", "garbage in a loop", search+" --duration 5s", ""),
		web("search-no-gc", "the same with the collector off", search+" --duration 3s --warmup 0s", "-no-gc"),
		{
			Name: "flags", Summary: "the cost is in a dependency",
			command: "run ./flags --load http://ADDR/evaluate --body flags/request.json -H Accept-Encoding:gzip --rate 1000 --duration 5s",
			slow:    form{flags: "--build-flag=-modfile=old.mod", args: "-addr ADDR"},
			fixed:   form{args: "-addr ADDR"},
		},
		web("matcher", "a watcher that causes the lag, and a history that only grows",
			"run ./matcher --load http://ADDR/match?text=order-1042 --rate 500", ""),
		{Name: "matcher-bench", Summary: "three slow benchmarks", command: "bench ./matcher/logline", fixed: form{args: "-tags fixed"}},
		web("orders", "a call for each row", "run ./orders --load http://ADDR/orders --rate 20 --duration 5s", ""),
		web("shop", "a sweep that holds a lock", "run ./shop --load http://ADDR/checkout?item=kettle --rate 300 --duration 5s", ""),
	}
}

// Find returns the study with a name.
func Find(name string) (Study, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(s Study) bool { return s.Name == name }); i >= 0 {
		return all[i], true
	}
	return Study{}, false
}

// Args returns lagwhy's arguments for one form. Any extra flags override the study's own.
func (s Study) Args(fixed bool, extra ...string) ([]string, error) {
	f := s.slow
	if fixed {
		f = s.fixed
	}
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	fill := strings.NewReplacer("ADDR", addresses[0], "PPROF", addresses[1]).Replace
	args := append(strings.Fields(fill(s.command+" "+f.flags)), extra...)
	if f.args != "" {
		args = append(append(args, "--"), strings.Fields(fill(f.args))...)
	}
	return args, nil
}

// Calibrate fits a flood to this machine, by measuring how much the slow form
// can serve. It returns any other study as it is.
func (s Study) Calibrate(ctx context.Context, lagwhy, dir string) (Study, error) {
	if !s.flood {
		return s, nil
	}
	r, err := s.Report(ctx, lagwhy, dir, false, "-c", "100", "--duration", "2s")
	if err != nil {
		return s, err
	}
	if r.Load == nil || r.Load.Rate == 0 {
		return s, fmt.Errorf("%s answered no query", s.Name)
	}
	s.command += " --rate " + strconv.Itoa(100*int(math.Ceil(floodFactor*r.Load.Rate/100)))
	s.flood = false
	return s, nil
}

// Report runs one form with the lagwhy binary, in the examples folder dir, and keeps no capture.
func (s Study) Report(ctx context.Context, lagwhy, dir string, fixed bool, extra ...string) (*report.Report, error) {
	scratch, err := os.MkdirTemp("", "lagwhy-study-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	args, err := s.Args(fixed, append([]string{"--format", "json", "-o", filepath.Join(scratch, "capture.lagwhy")}, extra...)...)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, lagwhy, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("lagwhy %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	r := new(report.Report)
	return r, json.Unmarshal(out, r)
}

func freeAddresses(count int) (addresses []string, _ error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
