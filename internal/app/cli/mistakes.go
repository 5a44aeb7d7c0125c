package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// passesArguments is the annotation of a command that hands on what follows "--". Its value says to whom.
const passesArguments = "passes-arguments"

// checkDashes refuses a long flag with one dash, as Go's own tools take them.
// It would be read as a short flag and its value: -output as -o utput.
func checkDashes(cmd *cobra.Command, args []string) error {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	flags := cmd.Flags()
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		dashed, _, hasValue := strings.Cut(args[i], "=")
		var flag *pflag.Flag
		switch name, isFlag := strings.CutPrefix(dashed, "-"); {
		case !isFlag:
		case strings.HasPrefix(name, "-"):
			flag = flags.Lookup(name[1:])
		case len(name) == 1:
			flag = flags.ShorthandLookup(name)
		case flags.Lookup(name) != nil:
			return fmt.Errorf("%s needs two dashes: write -%[1]s%s", dashed, afterDashes(cmd, ". If it is for %s, put it after --"))
		}
		if flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++ // its value, which may look like a flag
		}
	}
	return nil
}

func afterDashes(cmd *cobra.Command, advice string) string {
	if receiver := cmd.Annotations[passesArguments]; receiver != "" {
		return fmt.Sprintf(advice, receiver)
	}
	return ""
}

// explainFlagError puts the parser's complaint in the user's terms.
func explainFlagError(cmd *cobra.Command, err error) error {
	help := fmt.Sprintf("see %s --help", cmd.CommandPath())
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		typed, name := "--"+unknown.GetSpecifiedName(), unknown.GetSpecifiedName()
		if short := unknown.GetSpecifiedShortnames(); short != "" {
			typed, name = "-"+short, "" // a few letters resemble too many names
		}
		typed, _, _ = strings.Cut(typed, "=")
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if near := resembling(name, names); len(near) > 0 {
			return fmt.Errorf("there is no flag %s: did you mean --%s?", typed, strings.Join(near, " or --"))
		}
		return fmt.Errorf("there is no flag %s: %s%s", typed, afterDashes(cmd, "put flags for %s after --, or "), help)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		switch flag := invalid.GetFlag(); flag.Value.Type() {
		case "duration":
			return fmt.Errorf("--%s takes a time with its unit, such as 500ms, 30s or 2m, not %q", flag.Name, invalid.GetValue())
		case "int", "int32", "int64", "uint64":
			return fmt.Errorf("--%s takes a whole number within its range, not %q: %s", flag.Name, invalid.GetValue(), help)
		}
	}
	return fmt.Errorf("%w: %s", err, help)
}

// unknownCommand says what to type in place of a first word that is no command.
func unknownCommand(root *cobra.Command, args []string) error {
	typed := args[max(slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }), 0)]
	if near := root.SuggestionsFor(typed); len(near) > 0 {
		return fmt.Errorf("there is no command %q: did you mean %s?", typed, strings.Join(near, " or "))
	}
	return errors.New("the first word must be a command, such as diagnose for a running service or analyze for a file: see lagwhy --help")
}

// resembling returns the names that typed begins, or is two slips from.
func resembling(typed string, names []string) []string {
	if len(typed) < 3 {
		return nil
	}
	// Cobra makes suggestions only among commands.
	choices := &cobra.Command{SuggestionsMinimumDistance: min(2, len(typed)/3)}
	for _, name := range names {
		choices.AddCommand(&cobra.Command{Use: name, Run: func(*cobra.Command, []string) {}})
	}
	return choices.SuggestionsFor(typed)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkCapturePath checks -o, which in many tools names the file for the report.
func checkCapturePath(path string) error {
	formats := map[string]string{".html": "html", ".htm": "html", ".json": "json", ".md": "markdown", ".txt": "text"}
	if format := formats[strings.ToLower(filepath.Ext(path))]; format != "" {
		return fmt.Errorf("-o saves the capture, not the report: give it a name that ends in %s. For the report, use --format %s > %s", capture.Extension, format, path)
	}
	return capture.CheckWritable(path)
}
