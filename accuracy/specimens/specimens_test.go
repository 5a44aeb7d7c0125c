package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type specimenCase struct {
	Name, Check, Culprit string
	Load                 []string
}

type frame struct{ Function, Source string }

type finding struct {
	Check, Severity, Summary string
	Culprit, Caller          frame
	Related                  []frame
}

// atMarkedLine reports whether the finding shows a line that the source marks for its check.
func (f finding) atMarkedLine() bool {
	return slices.ContainsFunc(append(f.Related, f.Culprit, f.Caller), func(at frame) bool {
		_, marked, _ := strings.Cut(at.Source, "// want ")
		return strings.Contains(marked, f.Check)
	})
}

func TestEveryCheckFindsItsFaultAndSparesTheTwin(t *testing.T) {
	var cases []specimenCase
	data, err := os.ReadFile("cases.json")
	if err == nil {
		err = json.Unmarshal(data, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	b := bench{lagwhy: build(t, "../..", "./cmd/lagwhy"), specimens: build(t, ".", ".")}
	for _, c := range cases {
		if c.Check != "" {
			t.Run(c.Name, func(t *testing.T) {
				b.expect(t, c, false, func(problems []finding) bool {
					return len(problems) > 0 && problems[0].Check == c.Check &&
						regexp.MustCompile(c.Culprit).MatchString(problems[0].Culprit.Function) && (c.Culprit == "" || problems[0].atMarkedLine())
				})
			})
		}
		t.Run(c.Name+"-healthy", func(t *testing.T) {
			b.expect(t, c, true, func(problems []finding) bool { return len(problems) == 0 })
		})
	}
}

type bench struct{ lagwhy, specimens string }

func build(t *testing.T, dir, pkg string) string {
	binary := filepath.Join(t.TempDir(), "program.exe")
	cmd := exec.Command("go", "build", "-o", binary, pkg)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// expect measures for three seconds. A stall of the host can spoil so short a
// window, so an unexpected answer is put to the default window of ten, which decides.
func (b bench) expect(t *testing.T, c specimenCase, healthy bool, right func([]finding) bool) {
	problems := b.diagnose(t, c, healthy, "3s")
	if !right(problems) {
		t.Logf("in 3 s: %+v", problems)
		if problems = b.diagnose(t, c, healthy, "10s"); !right(problems) {
			t.Errorf("in 10 s: %+v", problems)
		}
	}
}

func (b bench) diagnose(t *testing.T, c specimenCase, healthy bool, duration string) []finding {
	program := exec.Command(b.specimens, "-case", c.Name, fmt.Sprint("-healthy=", healthy))
	program.Stderr = t.Output()
	out, err := program.StdoutPipe()
	if err == nil {
		err = program.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = program.Process.Kill()
		_ = program.Wait()
	}()
	var target, url string
	if _, err := fmt.Fscanln(bufio.NewReader(out), &target, &url); err != nil {
		t.Fatalf("the specimen did not start: %v", err)
	}
	args := []string{"diagnose", target, "--duration", duration, "--format", "json", "-o", filepath.Join(t.TempDir(), "capture.lagwhy")}
	if c.Load != nil {
		args = append(append(args, "--load", url), c.Load...)
	}
	var report struct{ Findings []finding }
	var stderr strings.Builder
	lagwhy := exec.Command(b.lagwhy, args...)
	lagwhy.Stderr = &stderr
	data, err := lagwhy.Output()
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return slices.DeleteFunc(report.Findings, func(f finding) bool { return f.Severity != "problem" })
}
