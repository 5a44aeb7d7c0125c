// Record saves a capture of each specimen and of its healthy twin, for the
// verdict tests. It judges nothing.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/gobuild"
)

const usage = `usage: go run -C accuracy ./record [flags] [NAME...]

Writes NAME.lagwhy and NAME-healthy.lagwhy for the named specimens, or for all.
One that has no fault gets only the second.
Use an idle Linux machine. Relative paths start from accuracy/.
`

const specimensDir = "specimens"

// A specimen is as much of an entry of cases.json as recording needs.
type specimen struct {
	Name, Check string
	Load        []string
}

type recorder struct {
	lagwhy, program, output, scratch string
}

func main() {
	var r recorder
	flag.StringVar(&r.lagwhy, "lagwhy", "", "the `binary` that records (default: build this checkout's)")
	flag.StringVar(&r.output, "o", "../internal/app/diagnosis/testdata/verdicts", "write into this `folder`")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage, "\n")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := r.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "record:", err)
		os.Exit(2)
	}
}

func (r *recorder) run(ctx context.Context, names []string) error {
	key, err := os.ReadFile(filepath.Join(specimensDir, "cases.json"))
	if err != nil {
		return err
	}
	chosen, err := choose(key, names)
	if err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "lagwhy-record"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	if r.lagwhy, err = gobuild.Lagwhy(ctx, r.lagwhy, r.scratch); err != nil {
		return err
	}
	r.program = filepath.Join(r.scratch, "specimens")
	if err := gobuild.Program(ctx, specimensDir, r.program); err != nil {
		return err
	}
	if err := os.MkdirAll(r.output, 0o755); err != nil {
		return err
	}

	for _, s := range chosen {
		if s.Check != "" {
			if err := r.record(ctx, s, false, s.Name+".lagwhy"); err != nil {
				return fmt.Errorf("%s: %w", s.Name, err)
			}
		}
		if err := r.record(ctx, s, true, s.Name+"-healthy.lagwhy"); err != nil {
			return fmt.Errorf("the twin of %s: %w", s.Name, err)
		}
	}
	return nil
}

// choose returns the named entries of cases.json, or all without names.
func choose(key []byte, names []string) (all []specimen, _ error) {
	if err := json.Unmarshal(key, &all); err != nil {
		return nil, fmt.Errorf("cases.json: %w", err)
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s specimen) bool { return s.Name == name }) {
			return nil, fmt.Errorf("%s/cases.json has no specimen %q", specimensDir, name)
		}
	}
	return slices.DeleteFunc(all, func(s specimen) bool { return len(names) > 0 && !slices.Contains(names, s.Name) }), nil
}

func (r *recorder) record(ctx context.Context, s specimen, healthy bool, file string) error {
	raw := filepath.Join(r.scratch, file)
	if err := r.capture(ctx, s, healthy, raw); err != nil {
		return err
	}
	defer os.Remove(raw)
	recording, err := repack(raw, os.DirFS(specimensDir), localPaths(r.scratch))
	if err != nil {
		return err
	}
	fmt.Printf("%4d kB  %s\n", len(recording)/1000, file)
	return os.WriteFile(filepath.Join(r.output, file), recording, 0o644)
}

// capture starts one form of a specimen, and has lagwhy save a capture of it.
func (r *recorder) capture(ctx context.Context, s specimen, healthy bool, path string) error {
	program := exec.CommandContext(ctx, r.program, "-case", s.Name, fmt.Sprint("-healthy=", healthy))
	program.Args[0] = filepath.Base(r.program) // pprof serves the command line
	greeting, err := program.StdoutPipe()
	if err != nil {
		return err
	}
	var complaints strings.Builder
	program.Stderr = &complaints
	if err := program.Start(); err != nil {
		return err
	}
	var target, url string
	if _, err = fmt.Fscanln(bufio.NewReader(greeting), &target, &url); err == nil {
		err = r.diagnose(ctx, s, target, url, path)
	}
	_ = program.Process.Kill()
	_ = program.Wait()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &complaints)
	}
	if program.ProcessState.Exited() {
		return r.addCrash(ctx, path, complaints.String())
	}
	return nil
}

// addCrash adds what a specimen printed as it died, as a user would bring its log.
func (r *recorder) addCrash(ctx context.Context, path, output string) error {
	log, joined := filepath.Join(r.scratch, "crash.txt"), path+".joined"
	if err := os.WriteFile(log, []byte(output), 0o644); err != nil {
		return err
	}
	lagwhy := exec.CommandContext(ctx, r.lagwhy, "analyze", filepath.Base(path), filepath.Base(log), "-o", joined)
	lagwhy.Dir = r.scratch
	if messages, err := lagwhy.CombinedOutput(); err != nil {
		return fmt.Errorf("lagwhy analyze: %w\n%s", err, messages)
	}
	return os.Rename(joined, path)
}

func (r *recorder) diagnose(ctx context.Context, s specimen, target, url, path string) error {
	args := []string{"diagnose", target, "--duration", "3s", "-o", path}
	if s.Load != nil {
		args = slices.Concat(args, []string{"--load", url}, s.Load)
	} else {
		time.Sleep(time.Second) // the warm-up of the specimen's own load
	}
	lagwhy := exec.CommandContext(ctx, r.lagwhy, args...)
	lagwhy.Dir = specimensDir
	var messages strings.Builder
	lagwhy.Stderr = &messages
	if err := lagwhy.Run(); err != nil {
		return fmt.Errorf("lagwhy diagnose: %w\n%s", err, &messages)
	}
	return nil
}
