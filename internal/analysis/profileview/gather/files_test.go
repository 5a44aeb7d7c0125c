package gather_test

import (
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func TestFindBinaryAsksOnlyForWhatTheUserCanHave(t *testing.T) {
	for file, want := range map[string]string{
		"/srv/shop":                  "is not here",
		"/tmp/lagwhy-run-1/bin/shop": "repeat the run here",
	} {
		_, err := gather.FindBinary(&profile.Profile{Mappings: []profile.Mapping{{File: file}}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
