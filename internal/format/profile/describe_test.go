package profile_test

import (
	"bytes"
	"runtime/pprof"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func TestDescribeAgreesWithRead(t *testing.T) {
	for _, source := range pprof.Profiles() {
		for debug := range 2 {
			var data bytes.Buffer
			if err := source.WriteTo(&data, debug); err != nil {
				t.Fatal(err)
			}
			want, err := profile.Read(bytes.NewReader(data.Bytes()))
			if err != nil {
				t.Fatal(err)
			}
			got, err := profile.Describe(&data)
			if err != nil {
				t.Fatal(err)
			}
			if got.Kind != want.Kind || got.Ambiguous != want.Ambiguous || !got.Time.Equal(want.Time) || !slices.Equal(got.Mappings, want.Mappings) {
				t.Errorf("%s, debug=%d: got %+v, want %+v", source.Name(), debug, got, want)
			}
			if debug == 0 && got.Kind == profile.Goroutine && len(got.Samples) > 0 {
				t.Error("the samples were parsed")
			}
		}
	}
}

func TestDescribeRefusesAProfileThatIsCutShort(t *testing.T) {
	var data bytes.Buffer
	if err := specimen().WriteUncompressed(&data); err != nil {
		t.Fatal(err)
	}
	if _, err := profile.Describe(bytes.NewReader(data.Bytes()[:data.Len()-1])); err == nil {
		t.Error("it was accepted")
	}
}
