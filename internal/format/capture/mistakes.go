package capture

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// An unknownError is about a file that may never have been meant as evidence.
type unknownError string

func (e unknownError) Error() string { return string(e) }

func isUnknown(err error) bool {
	_, ok := errors.AsType[unknownError](err)
	return ok
}

const whatIsRead = "lagwhy reads captures, pprof profiles, execution traces, goroutine dumps, logs with GODEBUG=gctrace=1 " +
	"or schedtrace lines, folded stacks, perf script output, and load and benchmark results"

// mistakes are files that people bring in place of evidence, by their first bytes.
var mistakes = []struct {
	magics []string
	why    string
}{
	{
		[]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00"},
		"is a program, not evidence about one. Pass it with --binary beside a profile, or start it with lagwhy run",
	},
	{[]string{"PERFILE2"}, "is perf's own data file. Convert it: perf script -i FILE | lagwhy analyze -"},
	{[]string{"\x28\xb5\x2f\xfd"}, "is compressed with zstd. Unpack it first, or pipe it: zstd -dc FILE | lagwhy analyze -"},
	{[]string{"\xfd7zXZ\x00"}, "is compressed with xz. Unpack it first, or pipe it: xz -dc FILE | lagwhy analyze -"},
	{[]string{"BZh91AY&SY"}, "is compressed with bzip2. Unpack it first, or pipe it: bzip2 -dc FILE | lagwhy analyze -"},
	{[]string{"7z\xbc\xaf\x27\x1c", "Rar!\x1a\x07"}, "is a 7z or RAR archive, and lagwhy opens zip, tar and gzip. Unpack it first"},
	{[]string{"LPKSHHRH"}, "is systemd's binary journal. Convert it: journalctl --file FILE | lagwhy analyze -"},
	{
		// The gzip magic after a trip through UTF-8 or UTF-16, and a trace's header after UTF-16.
		[]string{"\x1f\xef\xbf\xbd\x08", "\x1f\xc2\x8b\x08", "\x1f?\x08", "\xff\xfe\x1f\x00", "\xff\xfeg\x00o\x00 \x001\x00.\x00"},
		"is a binary file that was saved as text, which destroys it. Fetch it again with curl -o FILE, not through PowerShell's > or a terminal",
	},
}

// knownMistake explains a file that is certainly unusable, without reading on.
func knownMistake(head []byte) error {
	if len(head) == 0 {
		return errors.New("is empty. A request that is cancelled, or a program that exits early, writes nothing: take it again")
	}
	for _, mistake := range mistakes {
		for _, magic := range mistake.magics {
			if bytes.HasPrefix(head, []byte(magic)) {
				return errors.New(mistake.why)
			}
		}
	}
	return nil
}

var pageTitle = regexp.MustCompile(`(?is)<title[^>]*>\s*(.*?)\s*</title>`)

// unrecognised says what a file of no known kind seems to be.
func unrecognised(head []byte, size int64) error {
	const messageSize = 400
	text := strings.TrimSpace(string(head))
	switch mediaType := http.DetectContentType(head); {
	case strings.HasPrefix(mediaType, "text/html"):
		var title string
		if match := pageTitle.FindStringSubmatch(text); match != nil {
			title = " (" + quote(match[1]) + ")"
		}
		if strings.Contains(title, "/debug/pprof") {
			return fmt.Errorf("is a web page%s that lists the profiles. Fetch one of its links, or give the address to lagwhy diagnose", title)
		}
		return fmt.Errorf("is a web page%s, not a profile. A login or a proxy may have answered: check the URL and the credentials, and fetch it again", title)
	case !strings.HasPrefix(mediaType, "text/"):
		return unknownError("is a binary file of no kind that lagwhy knows")
	case text == "" && size <= headSize:
		return errors.New("is empty but for white space. Take it again")
	case hasSignature(head):
		return unknownError("is the manifest of a capture that was unzipped")
	case size <= messageSize && strings.Count(text, "\n") < 2 && utf8.ValidString(text) && serverWords.MatchString(text):
		return fmt.Errorf("holds a message in place of evidence: %s. Deal with that, and fetch it again", quote(text))
	}
	return unknownError("is text with no profile, dump, runtime line or result in it")
}

// serverWords mark a short text as an error reply. Other short texts, which may be secrets, are never shown.
var serverWords = regexp.MustCompile(`(?i)\b(could not|cannot|can't|unable|failed|errors?|unknown|invalid|exceeds|exceeded|denied|refused|` +
	`forbidden|unauthori[sz]ed|unavailable|not (found|allowed|supported)|time ?out|timed out|upstream|gateway|too many|required|` +
	`sent an HTTP request|must be|not a valid)\b`)

func quote(text string) string {
	return `"` + terminal.Truncate(terminal.Clean(strings.Join(strings.Fields(text), " ")), 200) + `"`
}
