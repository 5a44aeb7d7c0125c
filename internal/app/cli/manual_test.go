package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// manualPages returns the text of each page by its path.
func manualPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "*/README.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			pages[path] = readPage(t, path)
		}
	}
	return pages
}

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func hasFlag(cmd *cobra.Command, word string) bool {
	cmd.InitDefaultHelpFlag()
	word, _, _ = strings.Cut(word, "=")
	if name, long := strings.CutPrefix(word, "--"); long {
		return cmd.Flags().Lookup(name) != nil
	}
	return len(word) == 2 && cmd.Flags().ShorthandLookup(word[1:]) != nil
}

var (
	// A command ends with its line or its code span, or where the shell would end it.
	shownCommand = regexp.MustCompile(`\blagwhy ([a-z]+)((?: [^\n|#>` + "`" + `]*)?)`)
	quoted       = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"|[<$]\([^)\n]*\)`)
	flagWord     = regexp.MustCompile(`^--?[a-zA-Z][\w-]*`)
	loneFlag     = regexp.MustCompile("`(--[a-z][a-z0-9-]*)")
	otherCommand = regexp.MustCompile("(?:kubectl|docker) [^`\n]*")
)

func TestTheManualShowsOnlyFlagsThatExist(t *testing.T) {
	root, texts, checked := newRoot(), manualPages(t), 0
	for _, cmd := range root.Commands() {
		texts[cmd.Name()+" --help"] = cmd.Example
	}
	for place, text := range texts {
		joined := strings.ReplaceAll(text, "\\\n", " ")
		for line := range strings.Lines(joined) {
			if strings.Contains(line, "lagwhy ") {
				// From the command on, so that an apostrophe before it opens no quotation.
				line = quoted.ReplaceAllString(line[strings.Index(line, "lagwhy "):], "VALUE")
			}
			for _, match := range shownCommand.FindAllStringSubmatch(line, -1) {
				cmd, _, err := root.Find(match[1:2])
				if err != nil {
					continue // a sentence about lagwhy
				}
				own, _, _ := strings.Cut(match[2], " -- ")
				for word := range strings.FieldsSeq(own) {
					if flag := flagWord.FindString(word); flag != "" {
						if checked++; !hasFlag(cmd, flag) {
							t.Errorf("%s: lagwhy %s has no flag %s", place, cmd.Name(), flag)
						}
					}
				}
			}
		}
		for _, match := range loneFlag.FindAllStringSubmatch(text, -1) {
			if !slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool { return hasFlag(cmd, match[1]) }) && !shownWithAnotherTool(text, match[1]) {
				t.Errorf("%s: no command has the flag %s", place, match[1])
			}
		}
	}
	if checked < 100 {
		t.Errorf("only %d flags were found in commands", checked)
	}
}

func shownWithAnotherTool(text, flag string) bool {
	return slices.ContainsFunc(otherCommand.FindAllString(text, -1), func(command string) bool { return strings.Contains(command, flag) })
}

var (
	link        = regexp.MustCompile(`\]\(([^)\s#]*)(?:#([^)\s]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestTheManualsLinksResolve(t *testing.T) {
	for path, text := range manualPages(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := path, match[2]
			if strings.Contains(match[1], "://") {
				continue
			} else if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchors(readPage(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", path, target, anchor)
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := readPage(t, filepath.Join(testenv.Root(), "README.md"))
	for path := range manualPages(t) {
		if name := "docs/" + filepath.Base(path); filepath.Base(filepath.Dir(path)) == "docs" && !strings.Contains(readme, "("+name+")") {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}
