package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A saver puts a capture on disk, and says where. A nil saver stands for not saving.
type saver func(*capture.Capture) (path string, err error)

// saveAs saves to path, or under a new name if path is empty.
func saveAs(path string) saver {
	return func(c *capture.Capture) (string, error) {
		if path == "" {
			return c.SaveNew("", time.Now())
		}
		return path, c.Save(path)
	}
}

// saveIfNamed is for the commands that save only with -o.
func saveIfNamed(path string) saver {
	if path == "" {
		return nil
	}
	return saveAs(path)
}

// checkSavePath reports whether saveAs(path) could save.
func checkSavePath(path string) error {
	if path == "" {
		return capture.CheckNew("")
	}
	return checkCapturePath(path)
}

// checkOutputIsNoInput runs before every command, and refuses an -o that names
// a file which an argument, another flag or standard input names too.
func checkOutputIsNoInput(cmd *cobra.Command, args []string) error {
	flag := cmd.Flags().Lookup("output")
	if flag == nil {
		return nil
	}
	output, err := os.Stat(flag.Value.String())
	if err != nil || !output.Mode().IsRegular() {
		return nil // there is nothing to lose
	}
	names := slices.Clone(args)
	cmd.Flags().Visit(func(other *pflag.Flag) {
		if list, ok := other.Value.(pflag.SliceValue); ok {
			names = append(names, list.GetSlice()...)
		} else if other != flag {
			names = append(names, other.Value.String())
		}
	})
	// A package, or the folder of --source, is not read whole as a folder of evidence is.
	var folders []string
	if strings.Contains(cmd.Use, "FILE") {
		bases, _ := cmd.Flags().GetStringArray("base")
		folders = slices.Concat(args, bases)
	}
	stdin, _ := os.Stdin.Stat()
	if os.SameFile(stdin, output) ||
		slices.ContainsFunc(names, func(name string) bool { return leadsTo(name, output) }) ||
		slices.ContainsFunc(folders, func(name string) bool { return holds(name, output) }) {
		return fmt.Errorf("%s is an input, and would be lost: name another file with -o", flag.Value)
	}
	return nil
}

// leadsTo reports whether name is file, or a path into it as an archive.
func leadsTo(name string, file fs.FileInfo) bool {
	for ; name != filepath.Dir(name); name = filepath.Dir(name) {
		if info, err := os.Stat(name); err == nil {
			return os.SameFile(info, file)
		}
	}
	return false
}

// holds reports whether file is anywhere under folder.
func holds(folder string, file fs.FileInfo) (found bool) {
	// The separator makes WalkDir follow a link to the folder.
	_ = filepath.WalkDir(folder+string(filepath.Separator), func(name string, _ fs.DirEntry, _ error) error {
		if found = leadsTo(name, file); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
