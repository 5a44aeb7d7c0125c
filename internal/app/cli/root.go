// Package cli is the command line: a file per command, with flags in, one call, and output out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/addressspace"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/collect/labels"
)

// Exit statuses.
const (
	exitDone    = 0
	exitFailOn  = 1
	exitNotDone = 2
)

// A failOnError says that the job was done and met the --fail-on condition.
type failOnError struct{ reason string }

func (e failOnError) Error() string { return e.reason }

// Main runs lagwhy with the process's arguments and returns its exit status.
func Main() int {
	labels.ServeGoCommand()

	// The first Ctrl-C lets a command keep what it has. The second ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	ctx, release := addressspace.Guard(ctx)
	defer release()

	err := runInterruptibly(ctx, func(ctx context.Context) error { return execute(ctx, os.Args[1:]) })
	if err == nil {
		return exitDone
	}
	prefix := "lagwhy: "
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(os.Stderr, prefix+strings.TrimRight(terminal.Clean(line), " "))
		prefix = ""
	}
	if errors.As(err, new(failOnError)) {
		return exitFailOn
	}
	return exitNotDone
}

func execute(ctx context.Context, args []string) error {
	root := newRoot()
	if cmd, rest, err := root.Find(args); err == nil {
		if err := checkDashes(cmd, rest); err != nil {
			return err
		}
	}
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	// Only now are Cobra's own commands, such as help, there to be found.
	if _, _, notFound := root.Find(args); err != nil && notFound != nil {
		return unknownCommand(root, args)
	}
	return err
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "lagwhy",
		Short: "Find out why a Go service is slow, and where to fix it",
		Example: `  lagwhy demo
  lagwhy diagnose localhost:6060 --load http://localhost:8080/search --rate 500
  lagwhy analyze trace.out cpu.pprof heap.pprof`,
		Version:       versionDetails(),
		SilenceUsage:  true,
		SilenceErrors: true,

		PersistentPreRunE: checkOutputIsNoInput,
	}
	root.SetVersionTemplate("lagwhy {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		newAnalyze(),
		newBench(),
		newCompare(),
		newDemo(),
		newDemoService(),
		newDiagnose(),
		newDisasm(),
		newExplain(),
		newExport(),
		newInspect(),
		newList(),
		newLoad(),
		newProbe(),
		newRun(),
		newTop(),
		newVersion(),
		newView(),
		newWatch(),
	)
	return root
}
