package labels_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/labels"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

func TestMain(m *testing.M) {
	labels.ServeGoCommand()
	os.Setenv(builds.Variable, "off")
	m.Run()
}

// An outcome is what one run of a program left.
type outcome struct {
	printed string
	labels  []string // in order, with PORT for each port; a route's starts with "route "
	missing []capture.Missing
	saved   string
}

func run(t *testing.T, what string, options launch.BuildOptions, args ...string) outcome {
	t.Helper()
	program, err := launch.Prepare(t.Context(), []string{what}, options)
	check(t, err)
	defer program.Close()
	var printed bytes.Buffer
	c, err := program.Window(t.Context(), launch.Options{Args: args, Output: &printed, StartTimeout: time.Minute}, collect.Options{Duration: time.Minute})
	check(t, err)
	defer c.Close()
	o := outcome{printed: printed.String(), missing: c.Missing, saved: filepath.Join(t.TempDir(), "saved.lagwhy")}
	check(t, c.Save(o.saved))

	saved, err := capture.Open([]string{o.saved}, nil)
	check(t, err)
	defer saved.Close()
	reader, err := exectrace.NewReader(saved.Of(capture.Trace)[0].Open())
	check(t, err)
	port := regexp.MustCompile(`:\d+$`)
	for {
		events, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return o
		}
		check(t, err)
		for _, e := range events {
			if e.Kind == exectrace.Log {
				start := map[string]string{"lagwhy.route": "route "}[reader.String(e.Text)]
				o.labels = append(o.labels, start+port.ReplaceAllString(reader.Message(&e), ":PORT"))
			}
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// want checks for exactly these labels, one a line, and that no part of the saved capture says "secret".
func (o outcome) want(t *testing.T, lines string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(lines), "\n"), o.labels); diff != "" || len(o.missing) > 0 {
		t.Errorf("labels (-want +got):\n%s\nmissing %v\n%s", diff, o.missing, o.printed)
	}
	wantNoSecret(t, o.saved)
}

func wantNoSecret(t *testing.T, saved string) {
	t.Helper()
	archive, err := zip.OpenReader(saved)
	check(t, err)
	defer archive.Close()
	for _, part := range archive.File {
		reader, err := part.Open()
		check(t, err)
		data, err := io.ReadAll(reader)
		check(t, err)
		if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(unzipped)
			check(t, err)
		}
		if found := regexp.MustCompile(`(?i)secret-.{0,20}`).Find(data); found != nil {
			t.Errorf("%s holds %q", part.Name, found)
		}
	}
}

const plainLabels = `
http GET 127.0.0.1:PORT
route GET /api/
route GET /orders/{id}
http GET 127.0.0.1:PORT
http GET 127.0.0.1:PORT
http POST 127.0.0.1:PORT
route POST /stack
sql SELECT a FROM t WHERE b = ? AND c = ? AND d = ?
sql DELETE FROM t WHERE id IN (…)
sql DELETE FROM t WHERE id IN (…)
sql BEGIN
sql UPDATE t SET a = ?
sql COMMIT`

func TestStandardLibrary(t *testing.T) {
	o := run(t, "testdata/plain", launch.BuildOptions{})
	o.want(t, plainLabels)

	// This would not link if the cache gave it a package with hooks.
	stack, err := exec.Command(testenv.Build(t, "testdata/plain", ".")).Output()
	check(t, err)
	collecttest.WantText(t, o.printed, "net/http.(*ServeMux).ServeHTTP", string(stack))
}
