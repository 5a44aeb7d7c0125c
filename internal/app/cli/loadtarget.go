package cli

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
	"github.com/lagwhy/lagwhy/internal/collect/load/grpcload"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
)

type httpFlags struct {
	headers, protos, variables   []string
	method, body, targets, csv   string
	noKeepAlive, followRedirects bool
	http1, http2, insecure       bool
	authority, certificate, key  string
}

// inlineJSON matches a --body that is a JSON object itself, and not a path.
var inlineJSON = regexp.MustCompile(`^\s*\{\s*["}]`)

func (f *httpFlags) options(url string, stdin io.Reader) (*httpload.Options, error) {
	options := &httpload.Options{NoKeepAlive: f.noKeepAlive, FollowRedirects: f.followRedirects}
	switch {
	case f.http1 && f.http2:
		return nil, errors.New("--http1 and --http2 contradict each other: give one")
	case f.http1:
		options.Version = 1
	case f.http2:
		options.Version = 2
	}
	header := http.Header{}
	for _, line := range f.headers {
		if err := httpload.AddHeader(header, line); err != nil {
			return nil, fmt.Errorf("-H: %w", err)
		}
	}
	var body []byte
	var err error
	if isFolder(f.body) {
		return nil, fmt.Errorf("--body: %s is a folder: name a file", f.body)
	}
	if _, err := os.Stat(f.body); err != nil && inlineJSON.MatchString(f.body) {
		body = []byte(f.body)
	} else if f.body != "" {
		if body, err = httpload.ReadBody(strings.TrimPrefix(f.body, "@")); err != nil {
			return nil, fmt.Errorf("--body: %w", err)
		}
	}
	if options.Targets, err = f.readTargets(url, stdin); err != nil {
		return nil, err
	}
	for i := range options.Targets { // what a target says of itself comes first
		target := &options.Targets[i]
		own := target.Header
		target.Header = header.Clone()
		maps.Copy(target.Header, own)
		if target.Body == nil {
			target.Body = body
		}
	}
	options.TLS, err = f.tlsConfig()
	return options, err
}

func (f *httpFlags) readTargets(url string, stdin io.Reader) ([]httpload.Target, error) {
	if f.targets == "" {
		method := http.MethodGet
		if f.body != "" || httpload.IsGRPC(url) {
			method = http.MethodPost
		}
		if !strings.Contains(url, "://") {
			return nil, errors.New("the URL must start with http://, https://, grpc://, grpcs:// or dns://")
		}
		target, err := httpload.NewTarget(strings.ToUpper(cmp.Or(f.method, method)), url)
		return []httpload.Target{target}, err
	}
	if httpload.IsGRPC(url) {
		return f.readCalls(url, stdin)
	}
	if url != "" || f.method != "" {
		return nil, errors.New("--targets gives each request's method and URL: leave out the URL and --method")
	}
	return readLoadFile("--targets", f.targets, stdin, func(r io.Reader) ([]httpload.Target, error) {
		return httpload.ReadTargets(r, func(path string) ([]byte, error) {
			return httpload.ReadBody(bodyPath(f.targets, path))
		})
	})
}

// readCalls reads many requests for one gRPC method.
func (f *httpFlags) readCalls(url string, stdin io.Reader) ([]httpload.Target, error) {
	if f.body != "" {
		return nil, errors.New("beside a gRPC URL, --targets holds the requests: leave out --body")
	}
	call, err := httpload.NewTarget(http.MethodPost, url)
	if err != nil {
		return nil, err
	}
	bodies, err := readLoadFile("--targets", f.targets, stdin, grpcload.ReadRequests)
	targets := make([]httpload.Target, len(bodies))
	for i, body := range bodies {
		call.Body = body
		targets[i] = call
	}
	return targets, err
}

// values returns nil if nothing varies.
func (f *httpFlags) values(seed uint64, stdin io.Reader) (set *vary.Set, err error) {
	if len(f.variables) == 0 && f.csv == "" {
		return nil, nil
	}
	set = vary.NewSet(seed)
	for _, definition := range f.variables {
		if err := set.Define(definition); err != nil {
			return nil, fmt.Errorf("--var: %w", err)
		}
	}
	if f.csv == "" {
		return set, nil
	}
	return readLoadFile("--csv", f.csv, stdin, func(r io.Reader) (*vary.Set, error) { return set, set.ReadCSV(r) })
}

func (f *httpFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: f.insecure}
	if f.authority != "" {
		pem, err := os.ReadFile(f.authority)
		if err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--cacert: %s holds no certificate: give a PEM file", f.authority)
		}
	}
	if f.certificate == "" && f.key != "" {
		return nil, errors.New("--key needs its certificate: add --cert")
	} else if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, cmp.Or(f.key, f.certificate))
		if err != nil {
			return nil, fmt.Errorf("--cert and --key must be PEM files that belong together: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

type dnsFlags struct {
	queries                     string
	tcp, randomSubdomains, edns bool
}

func (f *dnsFlags) options(url string, stdin io.Reader) (*dnsload.Options, error) {
	options, err := dnsload.ParseURL(url)
	if err == nil && f.queries != "" {
		options.Queries, err = readLoadFile("--queries", f.queries, stdin, dnsload.ReadQueries)
	}
	options.TCP, options.RandomSubdomains, options.EDNS = f.tcp, f.randomSubdomains, f.edns
	return &options, err
}

var loneReturn = regexp.MustCompile(`\r[^\r\n]`)

// readLoadFile parses the text file that a flag names.
func readLoadFile[T any](flag, path string, stdin io.Reader, parse func(io.Reader) (T, error)) (none T, err error) {
	name := "standard input"
	if path != "-" {
		if isFolder(path) {
			return none, fmt.Errorf("%s: %s is a folder: name a file", flag, path)
		}
		file, err := os.Open(path)
		if err != nil {
			return none, fmt.Errorf("%s: %w: check the path", flag, err)
		}
		defer file.Close()
		name, stdin = path, file
	}
	text := bufio.NewReader(transform.NewReader(stdin, unicode.BOMOverride(encoding.Nop.NewDecoder())))
	// Such a file would be read as one line, and as no more than a comment if it began with one.
	if head, _ := text.Peek(text.Size()); loneReturn.Match(head) {
		return none, fmt.Errorf("%s: its lines end in a carriage return (CR) alone: save it with LF or CRLF line ends", name)
	}
	items, err := parse(text)
	if err != nil {
		return none, fmt.Errorf("%s: %w", name, err)
	}
	return items, nil
}
