package capture

import (
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/lagwhy/lagwhy/internal/base/wholefile"
)

// Extension ends the names that lagwhy gives to capture files.
const Extension = ".lagwhy"

// Save writes the capture to path. The file appears whole or not at all, and
// one that is already there is replaced only by a complete capture.
func (c *Capture) Save(path string) error {
	return saveError(path, wholefile.Write(path, c.writeZip))
}

// CheckWritable reports whether Save could write to path, so that a command
// can fail before it collects. It changes nothing.
func CheckWritable(path string) error {
	return saveError(path, wholefile.Check(path))
}

func saveError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the capture as %s: %w. Choose another place with -o", path, cause(err))
}

// DefaultName returns a name in the working directory that no file has, such
// as shop-20260304-091500.lagwhy. Call it just before Save.
func DefaultName(program string, at time.Time) string {
	base := strings.TrimSuffix(lastElement(program), ".exe")
	// Windows reserves names such as con and nul, up to the first dot.
	stem := strings.ReplaceAll(safeName(base, "capture"), ".", "-") + at.Format("-20060102-150405")
	return unusedName(stem, Extension, func(name string) bool {
		_, err := os.Lstat(name)
		return err == nil
	})
}

func unusedName(stem, extension string, taken func(string) bool) string {
	name := stem + extension
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	return name
}

func lastElement(name string) string {
	name = strings.TrimRight(name, `/\`)
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

// safeName makes text into a short file name that needs no quoting in a shell,
// is not taken for a flag and is not hidden.
func safeName(text, fallback string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	})
	name := []rune(strings.Join(words, "-"))
	if safe := strings.Trim(string(name[:min(len(name), 48)]), ".-"); safe != "" {
		return safe
	}
	return fallback
}
