package capture

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/lagwhy/lagwhy/internal/base/wholefile"
)

// Extension ends the names that lagwhy gives to capture files.
const Extension = ".lagwhy"

// Save writes the capture to path, for its owner alone. The file appears whole
// or not at all, and replaces nothing but an earlier capture or an empty file.
func (c *Capture) Save(path string) error {
	if err := checkReplaceable(path); err != nil {
		return saveError(path, err)
	}
	return saveError(path, wholefile.WritePrivate(path, c.writeZip))
}

// SaveNew is Save under a name in folder that no file has, such as shop-20260304-091500.lagwhy.
func (c *Capture) SaveNew(folder string, at time.Time) (path string, err error) {
	stem := filepath.Join(folder, DefaultStem(c.Name, at))
	path, err = wholefile.WriteNew(stem, Extension, c.writeZip)
	return path, saveError(stem+Extension, err)
}

// CheckWritable reports whether Save could write to path, so that a command
// can fail before it collects. It changes nothing.
func CheckWritable(path string) error {
	if err := wholefile.Check(path); err != nil {
		return saveError(path, err)
	}
	return saveError(path, checkReplaceable(path))
}

// CheckNew is CheckWritable for SaveNew.
func CheckNew(folder string) error {
	path := filepath.Join(folder, DefaultStem("", time.Now())+Extension)
	return saveError(path, wholefile.Check(path))
}

func checkReplaceable(path string) error {
	const nameAt = 30 // in the header of a zip entry
	head, err := wholefile.Head(path, 512)
	if err != nil || len(head) == 0 {
		return err
	}
	if !isZip(head) || !bytes.HasPrefix(head[min(nameAt, len(head)):], []byte(manifestName)) || !hasSignature(head) {
		return errors.New("it exists and is not a capture")
	}
	return nil
}

func saveError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the capture as %s: %w. Choose another place with -o", path, cause(err))
}

// DefaultStem names a capture, or a folder of them, after a program and a time: shop-20260304-091500.
func DefaultStem(program string, at time.Time) string {
	base := strings.TrimSuffix(lastElement(program), ".exe")
	// Windows reserves names such as con and nul, up to the first dot.
	return strings.ReplaceAll(safeName(base, "capture"), ".", "-") + at.Format("-20060102-150405")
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
