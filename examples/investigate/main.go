// Investigate diagnoses the slow and the fixed form of a case study, and compares them.
//
//	go run -C examples ./investigate STUDY [lagwhy flags]
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/lagwhy/lagwhy/examples/internal/study"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] == "-h" || os.Args[1] == "--help" {
		fmt.Print(usage())
		return
	}
	chosen, ok := study.Find(os.Args[1])
	if !ok {
		fmt.Fprintf(os.Stderr, "investigate: no study is called %q\n\n%s", os.Args[1], usage())
		os.Exit(2)
	}
	if err := investigate(chosen, os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "investigate:", err)
		os.Exit(2)
	}
}

func usage() string {
	var text strings.Builder
	text.WriteString(`Diagnose the slow and the fixed form of a case study, and compare them.

Usage:
  go run -C examples ./investigate STUDY [lagwhy flags]

Examples:
  go run -C examples ./investigate tail
  go run -C examples ./investigate search --repeat 5

Studies:
`)
	for _, s := range study.All() {
		fmt.Fprintf(&text, "  %-15s%s\n", s.Name, s.Summary)
	}
	return text.String()
}

func investigate(s study.Study, flags []string) error {
	if _, err := os.Stat("old.mod"); err != nil {
		return errors.New("this runs in the examples folder: go run -C examples ./investigate STUDY")
	}
	// Ctrl-C reaches lagwhy too, which stops its program. This process only has to wait for it.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	folder, err := os.MkdirTemp("", "lagwhy-"+s.Name+"-")
	if err != nil {
		return err
	}
	lagwhy := filepath.Join(folder, "lagwhy")
	if runtime.GOOS == "windows" {
		lagwhy += ".exe"
	}
	defer os.Remove(folder) // unless it has captures
	defer os.Remove(lagwhy)
	if err := show("go", "build", "-C", "..", "-o", lagwhy, "./cmd/lagwhy"); err != nil {
		return err
	}
	if s, err = s.Calibrate(context.Background(), lagwhy, "."); err != nil {
		return err
	}

	before, after := filepath.Join(folder, "slow.lagwhy"), filepath.Join(folder, "fixed.lagwhy")
	for _, output := range []string{before, after} {
		args, err := s.Args(output == after, append([]string{"-o", output}, flags...)...)
		if err == nil {
			err = interrupted.Err()
		}
		if err == nil {
			err = show(lagwhy, args...)
		}
		if err != nil {
			return err
		}
	}
	return show(lagwhy, "compare", before, after)
}

// show prints a command as one would type it, and runs it.
func show(program string, args ...string) error {
	typed := []string{filepath.Base(program)}
	for _, arg := range args {
		if strings.ContainsAny(arg, " ?&*") {
			arg = "'" + arg + "'"
		}
		typed = append(typed, arg)
	}
	fmt.Printf("\n$ %s\n", strings.Join(typed, " "))
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", typed[0], args[0], err)
	}
	return nil
}
