package profile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lagwhy/lagwhy/internal/read/profile"
	"github.com/lagwhy/lagwhy/internal/testenv"
)

var releases = []string{"go1.19", "go1.21", "go1.22", "go1.23", "go1.25", "go1.26", "go1.27"}

func readCorpus(t *testing.T, elements ...string) *profile.Profile {
	t.Helper()
	f, err := os.Open(testenv.Shared(t, "corpus", filepath.Join(elements...)))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	p, err := profile.Read(f)
	if err != nil {
		t.Fatalf("%v: %v", elements, err)
	}
	return p
}

func TestKindOfCorpusProfiles(t *testing.T) {
	want := map[string]profile.Kind{
		"public/crc32-legacy.cpu":     profile.CPU,
		"public/gobench-legacy.heap":  profile.Heap,
		"untidy/heap-uncompressed.pb": profile.Heap,
	}
	for _, release := range releases {
		for _, kind := range []profile.Kind{profile.CPU, profile.Heap, profile.Block, profile.Mutex, profile.Goroutine, profile.ThreadCreate} {
			want[release+"/"+string(kind)+".pprof"] = kind
		}
	}
	for name, kind := range want {
		if p := readCorpus(t, name); p.Kind != kind || p.Ambiguous {
			t.Errorf("%s: kind %s, ambiguous %t; want %s", name, p.Kind, p.Ambiguous, kind)
		}
	}
}
