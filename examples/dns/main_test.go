package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// serve starts the server on a free port, and returns a function that runs dig against it.
func serve(t *testing.T, args ...string) (dig func(query string) string) {
	t.Helper()
	digPath := testenv.Program(t, "dig")
	server := exec.Command(testenv.Build(t, "..", "./dns"), append(args, "-addr", "127.0.0.1:0", "-pprof", "127.0.0.1:0")...)
	stderr, err := server.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	port := regexp.MustCompile(`dns://127\.0\.0\.1:(\d+)`).FindStringSubmatch(line)
	if port == nil {
		t.Fatalf("the server said %q", line)
	}
	return func(query string) string {
		out, err := exec.Command(digPath, append([]string{"@127.0.0.1", "-p", port[1]}, strings.Fields(query)...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("dig %s: %v\n%s", query, err, out)
		}
		return string(out)
	}
}

func TestDigGetsAnswers(t *testing.T) {
	for _, form := range []string{"-fixed=false", "-fixed=true"} {
		t.Run(form, func(t *testing.T) {
			dig := serve(t, form)
			for query, want := range map[string]string{
				"www.example.com +short":                        `^edge\.cdn\.example\.com\.\s+192\.0\.2\.1[01]\s*$`,
				"www.example.com +short +subnet=203.0.113.0/24": `\s203\.0\.113\.10\s*$`,
				"site-00042.example.com +short +tcp":            `\s192\.0\.2\.1[01]\s*$`,
				"example.com MX +short +noedns":                 `^10 mail\.example\.com\.\s*$`,
				"example.org SOA":                               `status: NOERROR(?s).*flags: qr aa`,
				"nowhere.example.com":                           `status: NXDOMAIN(?s).*AUTHORITY: 1`,
				"example.net":                                   `status: REFUSED`,
			} {
				if got := dig(query); !regexp.MustCompile(want).MatchString(got) {
					t.Errorf("dig %s does not match %s:\n%s", query, want, got)
				}
			}
		})
	}
}

func TestServesAZoneSavedOnWindows(t *testing.T) {
	folder := t.TempDir()
	zone := "\uFEFF$TTL 60\r\n@ SOA ns hostmaster 1 2 3 4 5\r\nprinter A 192.0.2.9 ; weight=2\r\n"
	if err := os.WriteFile(filepath.Join(folder, "office.test.zone"), []byte(zone), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := serve(t, "-zones", folder)("printer.office.test +short"); strings.TrimSpace(got) != "192.0.2.9" {
		t.Errorf("dig printed %q", got)
	}
}
