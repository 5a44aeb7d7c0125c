// Package redact takes a program's data out of the names that it gives to things.
// docs/capture.md states these rules to users.
package redact

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Mark stands where something was taken out.
const Mark = "*"

// privateWords are in the name of a credential, or of something that tells who a person is.
const privateWords = `pass|pwd|secret|token|auth|key|cookie|session|credential|signature|jwt|\bsid\b|\botp\b|user|login|mail|phone|account|customer`

var privateKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + privateWords) })

// IsPrivate reports whether a key's name says that its value is a credential or a person's.
func IsPrivate(key string) bool { return privateKey().MatchString(key) }

type rule struct {
	needs   string // one of these bytes, which spares most names the pattern
	pattern *regexp.Regexp
	with    string
}

var rules = sync.OnceValue(func() []rule {
	const key = `(?:` + privateWords + `)[\w.-]*["']?\s*`
	return []rule{
		{"@", regexp.MustCompile(`://\S*@`), "://"},            // a URL's user and password
		{"?", regexp.MustCompile(`(?s)\?[^\s=]*=.*`), ""},      // a query, which may hold spaces
		{"?#", regexp.MustCompile(`(/[^\s?#]*)[?#]\S+`), "$1"}, // a bare query, or a fragment
		{"=", regexp.MustCompile(`(?is)(` + key + `=\s*)\S.*`), "${1}" + Mark},
		{":", regexp.MustCompile(`(?is)((?:^|[^\w./-])[\w.-]*` + key + `:\s*)\S.*`), "${1}" + Mark}, // after a slash it is a host or a path
		{" \t", regexp.MustCompile(`(?i)\b((?:bearer|basic)\s+)\S+`), "${1}" + Mark},
		{"@", regexp.MustCompile(`[^\s/=]+@[^\s/]+`), Mark}, // an e-mail address, or user:password@host
		{`'"`, regexp.MustCompile(`'[^']*'|"[^"]*"`), Mark},
	}
})

var (
	word        = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9_+-]{8,}=*`) })
	tokenShapes = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\d{8}|^(eyJ|AKIA|ASIA|AIza|gh[pousr]_|github_pat_|glpat-|[sr]k[_-]|xox[a-z]-)`)
	})
)

// Text returns a name, such as a route or a label's value, without the
// credentials, queries, addresses, quoted values and tokens in it. The result is
// never longer, and Text does not change it again.
func Text(text string) string {
	for before := ""; text != before; {
		before = text
		for _, r := range rules() {
			if strings.ContainsAny(text, r.needs) {
				text = r.pattern.ReplaceAllString(text, r.with)
			}
		}
		text = word().ReplaceAllStringFunc(text, func(w string) string {
			if isToken(w) {
				return Mark
			}
			return w
		})
	}
	return text
}

// Path applies Text to the path of an address that has no user or query. Its host stays, whatever it looks like.
func Path(address string) string {
	host := 0
	if i := strings.Index(address, "://"); i >= 0 {
		host = i + len("://")
	}
	path := strings.IndexByte(address[host:], '/')
	if path < 0 {
		return address
	}
	return address[:host+path] + Text(address[host+path:])
}

// isToken tells a random word from one such as ListObjectsV2Handler by how often its kind of character changes.
func isToken(word string) bool {
	const shortest, surely = 16, 32
	if tokenShapes().MatchString(word) {
		return true
	}
	if len(word) < shortest || !strings.ContainsAny(word, "0123456789") {
		return false
	}
	changes := 0
	for i := 1; i < len(word); i++ {
		a, b := word[i-1], word[i]
		if isDigit(a) != isDigit(b) || a >= 'a' && b >= 'A' && b <= 'Z' {
			changes++
		}
	}
	return 4*changes >= len(word) || len(word) >= surely
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// Aliases numbers texts that must go, but must still be told apart. The zero value is ready to use.
type Aliases struct{ numbers map[string]int }

// Of returns *1 for the first text that it is given, *2 for the next, and so on.
func (a *Aliases) Of(text string) string {
	if a.numbers == nil {
		a.numbers = map[string]int{}
	}
	if a.numbers[text] == 0 {
		a.numbers[text] = len(a.numbers) + 1
	}
	return Mark + strconv.Itoa(a.numbers[text])
}
