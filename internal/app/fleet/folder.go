package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/lagwhy/lagwhy/internal/base/wholefile"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

const (
	indexName   = "fleet.json"
	indexFormat = 1
)

// An index says what a folder of captures is of. It holds no credential.
type index struct {
	Format    int                 `json:"format"`
	Sample    *report.FleetSample `json:"sample,omitempty"`
	Instances []entry             `json:"instances"`
	Load      json.RawMessage     `json:"load,omitempty"` // the one load that all instances shared
}

// An entry has a Capture or an Error.
type entry struct {
	Name    string `json:"name"`
	Target  string `json:"target"`
	Capture string `json:"capture,omitempty"` // a file in the folder
	Error   string `json:"error,omitempty"`
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func newIndex(instances []Instance, sample *report.FleetSample) *index {
	x := &index{Format: indexFormat, Sample: sample}
	for i, in := range instances {
		// The number keeps names apart once they are made safe, whatever a file system makes of case.
		name := unsafeInName.ReplaceAllString(in.Name, "_")
		file := fmt.Sprintf("%0*d-%.80s%s", len(fmt.Sprint(len(instances))), i+1, name, capture.Extension)
		x.Instances = append(x.Instances, entry{Name: in.Name, Target: in.Target.String(), Capture: file})
	}
	return x
}

// IsFolder reports whether path is a folder that Collect filled.
func IsFolder(path string) bool {
	_, err := os.Stat(filepath.Join(path, indexName))
	return err == nil
}

// begin makes folder, or accepts an empty one that no other run is taking, and
// writes the index there. It reports whether it made the folder.
func (x *index) begin(folder string) (made bool, err error) {
	info, err := os.Stat(folder)
	if made = err != nil; !made && !info.IsDir() {
		return false, fmt.Errorf("with several targets, -o names a folder for their captures, and %s is a file", folder)
	}
	release, err := wholefile.Claim(folder)
	if errors.Is(err, wholefile.ErrInUse) {
		return false, fmt.Errorf("%s is not empty: choose a new folder for the captures with -o", folder)
	} else if err != nil {
		return false, fmt.Errorf("cannot make a folder for the captures: %w. Choose another place with -o", err)
	}
	defer release()
	return made, x.write(folder)
}

func (x *index) write(folder string) error {
	err := wholefile.WritePrivate(filepath.Join(folder, indexName), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(x)
	})
	if err != nil {
		return fmt.Errorf("cannot save in %s: %w. Choose another place with -o", folder, err)
	}
	return nil
}

func readIndex(folder string) (*index, error) {
	path := filepath.Join(folder, indexName)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	x := new(index)
	if err := json.Unmarshal(data, x); err == nil && x.Format > indexFormat {
		return nil, fmt.Errorf("%s was written by a newer lagwhy: upgrade to read it", path)
	} else if err != nil || x.Format < 1 || len(x.Instances) == 0 {
		return nil, fmt.Errorf("%s is not as lagwhy diagnose wrote it: analyze the folder's captures one at a time", path)
	}
	for _, e := range x.Instances {
		if e.Error == "" && !filepath.IsLocal(e.Capture) {
			return nil, fmt.Errorf("%s names a capture outside its folder, for %s: correct it", path, e.Name)
		}
	}
	return x, nil
}
