package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// With this variable set, the test binary stands in for lagwhy.
const standIn = "REPLAYS_STAND_IN"

func TestMain(m *testing.M) {
	if os.Getenv(standIn) == "" {
		os.Exit(m.Run())
	}
	if err := actAsLagwhy(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

// actAsLagwhy finds one problem on the side before, and saves its report as the capture.
func actAsLagwhy(args []string) error {
	flag := func(name string) string { return args[slices.Index(args, name)+1] }
	switch args[0] {
	case "diagnose":
		if state, err := get(flag("--load")); state != "seeded" {
			return fmt.Errorf("the service's state is %q: %w", state, err)
		}
		if _, err := readPprof(args[1], "goroutine?debug=1", `total (\d+)`); err != nil {
			return err
		}
		report := `{"findings": []}`
		if filepath.Base(filepath.Dir(flag("-o"))) == "before" {
			report = `{"findings": [{"id": "a", "severity": "problem", "culprit": {"function": "main.routes.func1"}}]}`
		}
		fmt.Print(report)
		return os.WriteFile(flag("-o"), []byte(report), 0o644)
	case "analyze":
		report, err := os.ReadFile(args[1])
		fmt.Printf("%s", report)
		return err
	case "compare":
		for _, dir := range args[1:3] {
			if captures, _ := os.ReadDir(dir); len(captures) != 2 {
				return fmt.Errorf("%s has %d captures", dir, len(captures))
			}
		}
		fmt.Print(`{"metrics": [{"name": "p50_ms", "verdict": "better"}]}`)
		return nil
	}
	return errors.New("unexpected command")
}

func get(url string) (string, error) {
	reply, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}

func TestScoreAndRescore(t *testing.T) {
	t.Setenv(standIn, "1")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	run := runner{builder: builder{cache: t.TempDir(), workloads: t.TempDir()}, lagwhy: self, duration: "1s", runs: 2}
	for name, from := range map[string]string{"sample": "testdata/sample", "service": "workloads/service"} {
		if err := replaceDir(filepath.Join(run.workloads, name), from); err != nil {
			t.Fatal(err)
		}
	}
	r := &replay{Name: "sample", Key: []string{`main\.routes`}, Metric: "p50_ms", Load: []string{"http://{addr}/"}}
	dir := filepath.Join(t.TempDir(), r.Name)

	if m, err := run.score(t.Context(), r, dir); err != nil || !m.right || !m.gone || !m.better() {
		t.Fatalf("score: %+v, %v", m, err)
	}
	if m, err := run.rescore(t.Context(), r, dir); err != nil || !m.right || !m.gone || !m.better() {
		t.Errorf("rescore: %+v, %v", m, err)
	}
	if _, err := run.score(t.Context(), r, dir); err == nil || !strings.Contains(err.Error(), "exists") {
		t.Errorf("a second score into the same folder: %v", err)
	}
}
