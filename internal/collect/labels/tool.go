package labels

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ServeGoCommand runs a tool of the build and exits, if the go command started this
// process for that. A program that calls Flags must call this first thing in main.
func ServeGoCommand() {
	if len(os.Args) < 3 || os.Args[1] != toolFlag {
		return
	}
	err := runTool(os.Args[2], os.Args[3:])
	if exit := new(exec.ExitError); errors.As(err, &exit) && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}

func runTool(tool string, args []string) error {
	plain := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, markFlag+"=") })
	path := valueOf(plain, "-p")
	edit := editorOf(path)
	if len(plain) == len(args) || edit == nil {
		return passOn(tool, plain)
	}
	// What may go better next time must fail, or the cache would keep the plain package for good.
	if err := compileEdited(tool, plain, edit); !errors.Is(err, errShape) {
		return err
	}
	fmt.Println(skipped + path)
	return passOn(tool, plain)
}

func passOn(tool string, args []string) error {
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// compileEdited compiles a package with edited copies in place of its files, which are the last arguments.
func compileEdited(compiler string, args []string, edit editor) error {
	first := len(args)
	for first > 0 && strings.HasSuffix(args[first-1], ".go") {
		first--
	}
	var files []file
	for _, name := range args[first:] {
		name, err := filepath.Abs(name)
		if err != nil {
			return err
		}
		code, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files = append(files, file{name: name, code: code})
	}
	if len(files) == 0 {
		return errShape
	}
	files, err := edit(files)
	if err != nil {
		return err
	}

	args = slices.Clone(args[:first])
	work := filepath.Dir(valueOf(args, "-o")) // the go command removes it
	for i, f := range files {
		name := f.name
		if f.edited {
			name = filepath.Join(work, fmt.Sprintf("lagwhy_%d.go", i))
			// Stacks name the original, and edits add no lines.
			code := fmt.Appendf(nil, "//line %s:1:1\n%s", f.name, bytes.TrimPrefix(f.code, []byte("\uFEFF")))
			if err := os.WriteFile(name, code, 0o600); err != nil {
				return err
			}
		}
		args = append(args, name)
	}
	output, err := exec.Command(compiler, args...).CombinedOutput()
	if exit := new(exec.ExitError); errors.As(err, &exit) && exit.Exited() {
		return errShape
	}
	os.Stdout.Write(output)
	return err
}

func valueOf(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}
