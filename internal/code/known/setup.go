package known

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A Setup is work whose result could be kept and used again.
type Setup struct {
	Does   string // "compiles a regular expression"
	Remedy string
}

const (
	onceAtStart = "do it once at start-up and keep the result"
	poolWriters = "keep the writers in a sync.Pool and Reset one for each use"
	poolReaders = "keep the readers in a sync.Pool and Reset one for each use"
)

var setups = map[string]Setup{
	"regexp.compile":                             {"compiles a regular expression", "compile it once, in a package-level variable"},
	"text/template.(*Template).Parse":            {"parses a template", "parse it once at start-up; Execute is safe for concurrent use"},
	"html/template.escapeTemplate":               {"prepares an HTML template", "parse it once at start-up; Execute is safe for concurrent use"},
	"compress/flate.NewWriter":                   {"builds a compressor", poolWriters},
	"compress/flate.NewReader":                   {"builds a decompressor", poolReaders},
	"compress/lzw.NewWriter":                     {"builds a compressor", poolWriters},
	"encoding/gob.(*Decoder).compileDec":         {"compiles a gob decoder", "keep one Decoder for each stream"},
	"time.LoadLocation":                          {"loads a time zone from disk", onceAtStart},
	"math/rand.(*rngSource).Seed":                {"seeds a random generator", "use the top-level functions of math/rand/v2"},
	"strings.(*Replacer).buildOnce":              {"builds a strings.Replacer", onceAtStart},
	"crypto/x509.SystemCertPool":                 {"copies the system's certificates", onceAtStart},
	"crypto/x509.(*CertPool).AppendCertsFromPEM": {"parses certificates", onceAtStart},
	"crypto/x509.ParsePKCS1PrivateKey":           {"parses a private key", onceAtStart},
	"crypto/x509.ParsePKCS8PrivateKey":           {"parses a private key", onceAtStart},
	"crypto/x509.ParseECPrivateKey":              {"parses a private key", onceAtStart},
	"crypto/tls.X509KeyPair":                     {"loads a key pair", onceAtStart},
	"crypto/rsa.GenerateKey":                     {"generates an RSA key", "generate keys ahead of the request"},
}

// setupVerbs start the names that Go's conventions give to constructors.
var setupVerbs = []string{"New", "Must", "Compile"}

// FindSetup returns the outermost call on s that builds something reusable,
// and its position: one that the standard library is known for, or a
// constructor of a dependency that the user's code calls.
func FindSetup(s stack.Stack) (Setup, int, bool) {
	for i := len(s) - 1; i >= 0; i-- {
		if setup, ok := setups[s[i].Function]; ok {
			return setup, i, true
		}
		if isConstructor(s[i]) && i+1 < len(s) && s[i+1].Own() {
			return Setup{"calls " + s[i].Short(), "build it once and share it, or keep them in a sync.Pool"}, i, true
		}
	}
	return Setup{}, 0, false
}

func isConstructor(f stack.Frame) bool {
	for _, verb := range setupVerbs {
		if strings.HasPrefix(f.Base(), verb) {
			return !f.Standard() && !f.Own()
		}
	}
	return false
}
