package profile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// perfScripts are texts, and their columns and samples.
var perfScripts = map[string]string{
	"my shop 1 12/13 [001] 100.000100:  250000 cpu-clock:pppH: \n" +
		"\tffffffff81001000 tcp_sendmsg+0x1c ([kernel.kallsyms])\n\t  4711 runtime.asm.abi0+0x3 (/srv/my shop (deleted))\n" +
		"\t  4712 main.F[go.shape.struct { a func (int) }]+0x9 (/srv/shop)\n  main.go:12\n\t  7f00 [unknown] (/lib/libc.so.6)\n\n" +
		"my shop 1 12/14 [000] 100.000350:  750000 cpu-clock:pppH: \n\n": "cpu samples: " +
		"[{tcp_sendmsg [kernel] 0} {runtime.asm  0} {main.F[...] main.go 12} {<libc.so.6>  0}] [250000 1]; [] [750000 1]",
	"  shop 12 100.000: 30 cycles:u:  4711 main.a+0x1 (/srv/shop)\n  shop 12 100.500: 10 cycles:u:  4712 main.b (/srv/shop)\n": "cycles samples cpu: " +
		"[{main.a  0}] [30 1 750000000]; [{main.b  0}] [10 1 250000000]",
	"shop 12 [000] 1.0: sched:sched_switch: prev_pid=12 ==> next_pid=0\n\t4711 main.a (/shop)\n\nshop 12 [000] 1.1: 5 page-faults:\n\t4712 main.b (/shop)\n\t47": "" +
		"sched:sched_switch page-faults: [{main.a  0}] [1 0]; [{main.b  0}] [0 5]",
}

func TestPerfScript(t *testing.T) {
	for text, want := range perfScripts {
		p, err := profile.Read(strings.NewReader(text))
		if err != nil || !profile.Recognise([]byte(text)) {
			t.Fatalf("%q: %v", text, err)
		}
		var types, samples []string
		for _, column := range p.Types {
			types = append(types, column.Name)
		}
		for _, s := range p.Samples {
			samples = append(samples, fmt.Sprint(p.Stack(s), s.Values))
		}
		if got := strings.Join(types, " ") + ": " + strings.Join(samples, "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestPublicPerfScripts(t *testing.T) {
	for name, events := range map[string]map[string]string{
		"perf-dd.txt":         {"samples": " cpu-clock:"},
		"perf-two-events.txt": {"cycles": " cycles:", "instructions": " instructions:"},
	} {
		text, err := os.ReadFile(testenv.Shared(t, "corpus", "public", name))
		if err != nil {
			t.Fatal(err)
		}
		p, err := profile.Read(strings.NewReader(string(text)))
		if err != nil {
			t.Fatal(err)
		}
		for column, mark := range events {
			total := 0
			for _, s := range p.Samples {
				total += int(s.Values[p.Column(column)])
			}
			if want := strings.Count(string(text), mark); total != want {
				t.Errorf("%s has %d of %s, want %d", name, total, column, want)
			}
		}
	}
}

func FuzzPerfScript(f *testing.F) {
	for text := range perfScripts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := profile.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, s := range p.Samples {
			if len(p.Stack(s)) != len(s.Stack) || len(s.Values) != len(p.Types) {
				t.Fatalf("%+v of %+v", s, p.Types)
			}
		}
	})
}
