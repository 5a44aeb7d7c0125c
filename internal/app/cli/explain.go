package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/judge/check"
)

func newExplain() *cobra.Command {
	var names []string
	for _, c := range check.All {
		names = append(names, cobra.CompletionWithDesc(c.Name, c.Doc.Title))
	}
	return &cobra.Command{
		Use:       "explain [CHECK]",
		Short:     "Say what a check looks for, how it measures, and the usual fixes",
		Example:   "  lagwhy explain\n  lagwhy explain lock-contention",
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("explain takes one CHECK, such as lock-contention: lagwhy explain lists them")
			}
			out := cmd.OutOrStdout()
			screen := terminal.Detect(out)
			text := listChecks(screen)
			if len(args) == 1 {
				c := checkOf(args[0])
				if c == nil {
					return unknownCheck(args[0])
				}
				text = explainCheck(c, screen)
			}
			_, err := io.WriteString(out, text)
			return err
		},
	}
}

// checkOf takes a check's name, or a finding's ID, which starts with one.
func checkOf(name string) *check.Check {
	for _, c := range check.All {
		if strings.HasPrefix(strings.ToLower(name)+"-", c.Name+"-") {
			return c
		}
	}
	return nil
}

func unknownCheck(typed string) error {
	var names []string
	for _, c := range check.All {
		names = append(names, c.Name)
	}
	if near := resembling(typed, names); len(near) > 0 {
		return fmt.Errorf("there is no check %q: did you mean %s? lagwhy explain lists them", typed, strings.Join(near, " or "))
	}
	return fmt.Errorf("there is no check %q: lagwhy explain lists them", typed)
}

// hang wraps text after a label, under its own start.
func hang(label string, width int, text string, screen terminal.Screen) string {
	return label + strings.Join(terminal.Wrap(text, min(screen.Width, 100)-width), "\n"+strings.Repeat(" ", width)) + "\n"
}

func listChecks(screen terminal.Screen) string {
	const width = 20
	var out strings.Builder
	for _, c := range check.All {
		out.WriteString(hang(screen.Paint(terminal.Bold, terminal.Pad(c.Name, width)), width, c.Doc.Title, screen))
	}
	return out.String()
}

func explainCheck(c *check.Check, screen terminal.Screen) string {
	var out strings.Builder
	out.WriteString(screen.Paint(terminal.Bold, c.Name) + "\n" + hang("", 0, c.Doc.Title, screen))
	for _, section := range c.Page() {
		out.WriteString("\n" + screen.Paint(terminal.Bold, section.Heading) + "\n")
		if section.Text != "" {
			out.WriteString(hang("  ", 2, section.Text, screen))
		}
		for _, item := range section.Items {
			out.WriteString(hang("  - ", 4, item, screen))
		}
	}
	return out.String()
}
