package gather

import (
	"os"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func TestFindBinaryAsksOnlyForWhatTheUserCanHave(t *testing.T) {
	for file, want := range map[string]string{
		"/srv/shop":                  "is not here",
		"/tmp/lagwhy-run-1/bin/shop": "repeat the run here",
	} {
		_, err := new(Binaries).find(&profile.Profile{Mappings: []profile.Mapping{{File: file}}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

// A page asks for dozens of functions, and opening a large program takes a good part of a second.
func TestABinaryIsOpenedOnce(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	binaries := Binaries{Named: self}
	first, err := binaries.find(nil)
	if second, _ := binaries.find(nil); err != nil || first != second {
		t.Errorf("got %p and %p: %v", first, second, err)
	}
}
