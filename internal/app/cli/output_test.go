package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestOutputNeverReplacesAnInputOrAnotherFile(t *testing.T) {
	t.Parallel()
	dir, saved := t.TempDir(), mustRead(t, releasedCapture)
	files := map[string][]byte{
		"main.go": []byte("package main\n"), "logo.svg": []byte("<svg xmlns='http://www.w3.org/2000/svg'/>\n"), "notes.txt": []byte("call Ann at 3\n"),
		"package.json": []byte("{}\n"), "deps.dot": []byte("digraph calls {}\n"), "x-before.lagwhy": []byte("notes\n"),
		"a.lagwhy": saved, "runs/b.lagwhy": saved, "cpu.pprof": mustRead(t, testenv.Shared(t, "corpus", "go1.26", "cpu.pprof")),
		"bundle.zip": mustRead(t, testenv.Shared(t, "corpus", "untidy", "support-bundle.zip")),
	}
	for name, data := range files {
		mustWrite(t, filepath.Join(dir, name), data)
	}
	const input, other, noExport = "is an input", "is not a capture", "is not an earlier export"
	address := collecttest.FreeAddress(t)
	for args, want := range map[string]string{
		"analyze bundle.zip -o bundle.zip":               input,
		"analyze a.lagwhy -o ./a.lagwhy":                 input,
		"analyze a.lagwhy/trace.out -o a.lagwhy":         input,
		"analyze runs -o runs/b.lagwhy":                  input,
		"analyze - -o runs/b.lagwhy":                     input,
		"load http://ADDR/ --body a.lagwhy -o a.lagwhy":  input,
		"export a.lagwhy --base cpu.pprof -o cpu.pprof":  input,
		"analyze a.lagwhy -o main.go":                    other,
		"load http://ADDR/ -o main.go":                   other,
		"diagnose ADDR -o main.go":                       other,
		"run . -o main.go":                               other,
		"demo -o main.go":                                other,
		"bench . -o main.go":                             other,
		"bench . --against HEAD -o x.lagwhy":             other,
		"diagnose ADDR --repeat 2 -o main.go":            "names a folder",
		"diagnose ADDR --repeat 2 -o runs":               "is not empty",
		"export a.lagwhy -o main.go":                     noExport,
		"export a.lagwhy -o cpu.pprof":                   noExport,
		"export a.lagwhy -o logo.svg":                    noExport,
		"export a.lagwhy -o deps.dot":                    noExport,
		"export a.lagwhy -o notes.txt":                   noExport,
		"export a.lagwhy -o package.json":                noExport,
		"export cpu.pprof --format folded -o ./a.lagwhy": noExport,
	} {
		c := newCollector(t, strings.Fields(strings.ReplaceAll(args, "ADDR", address))...).in(dir)
		stdin, err := os.Open(filepath.Join(dir, "runs", "b.lagwhy"))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(args, " - ") {
			c.Stdin = stdin
		}
		collecttest.WantText(t, &c.wantStatus(t, 2).stderr, want)
		stdin.Close()
	}
	for name, data := range files {
		if !bytes.Equal(mustRead(t, filepath.Join(dir, name)), data) {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestOutputReplacesWhatItWroteBefore(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustWrite(t, filepath.Join(dir, "default.pgo"), mustRead(t, testenv.Shared(t, "corpus", "go1.26", "cpu.pprof")))
	for _, args := range []string{"analyze c.lagwhy", "export c.pprof", "export default.pgo", "export c.svg", "export c.dot", "export c.folded", "export c.json"} {
		command, name, _ := strings.Cut(args, " ")
		for range 2 {
			newCollector(t, command, releasedCapture, "-o", name).in(dir).wantStatus(t, 0)
		}
	}
}

func TestRunsStartedTogetherKeepAllTheirCaptures(t *testing.T) {
	t.Parallel()
	binary, dir := collecttest.Service(t), t.TempDir()
	var all []*collector
	for _, flags := range []string{"", "", "--repeat 1", "--repeat 1", "--repeat 1 -o same", "--repeat 1 -o same"} {
		address, _ := collecttest.Start(t, binary)
		all = append(all, newCollector(t, strings.Fields("diagnose --duration 1s "+address+" "+flags)...).in(dir))
	}
	for _, c := range all {
		if err := c.Start(); err != nil {
			t.Fatal(err)
		}
	}
	refused := 0
	for _, c := range all {
		// One that starts late finds the folder taken, before it has collected anything.
		if err := c.Wait(); strings.Contains(c.stderr.String(), "same is not empty") {
			refused++
		} else if err != nil {
			t.Fatalf("%v\n%s", err, &c.stderr)
		}
	}
	all[0].captures(t, "*.lagwhy", 2)
	all[0].captures(t, "service-*/1.lagwhy", 2)
	all[0].captures(t, "same*/1.lagwhy", 2-refused)
}
