package main

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"go/build"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

const (
	manifestFile = "manifest.json"
	sourceFile   = "source.json"
	escapeFile   = "escape.txt"
	// recordedDir is how the specimens' paths end in the evidence.
	recordedDir = "accuracy/specimens"
)

// An entry is one file of a capture.
type entry struct {
	name string
	data []byte
}

// text returns the entry's data, without the gzip that a profile is in.
func (e *entry) text() []byte {
	r, err := gzip.NewReader(bytes.NewReader(e.data))
	if err != nil {
		return e.data
	}
	text, _ := io.ReadAll(r) // lagwhy has just read the same bytes
	return text
}

// repack returns the capture at raw with every part deflated, and with the
// whole of each file in sources that its evidence names: a later check may read
// lines that today's did not. It refuses a capture that holds one of private.
func repack(raw string, sources fs.FS, private []string) ([]byte, error) {
	entries, err := readEntries(raw)
	if err != nil {
		return nil, err
	}
	var evidence []byte
	for i := range entries {
		e := &entries[i]
		if e.data, err = withoutMappedFolders(e.data); err != nil {
			return nil, fmt.Errorf("%s: %w", e.name, err)
		}
		if e.name != escapeFile {
			evidence = append(evidence, e.text()...)
		}
	}
	whole, err := namedFiles(sources, evidence)
	if err != nil {
		return nil, err
	}
	if entries, err = withSource(entries, whole); err != nil {
		return nil, err
	}
	for i := range entries {
		e := &entries[i]
		if e.name == escapeFile {
			e.data = escapesIn(whole, e.data)
		}
		for _, local := range private {
			if bytes.Contains(e.text(), []byte(local)) {
				return nil, fmt.Errorf("%s holds %s, a path of this machine", e.name, local)
			}
		}
	}
	return deflated(entries)
}

// escapesIn keeps what the compiler said of the given files. The rest is most
// of a recording's size, and names libraries by their place on this machine.
func escapesIn(files map[string]string, escapes []byte) (kept []byte) {
	for line := range bytes.Lines(escapes) {
		file, _, _ := strings.Cut(string(line), ":")
		if _, named := files[path.Join(recordedDir, file)]; (named || line[0] == '#') && !bytes.Contains(line, []byte(" at /")) {
			kept = append(kept, line...)
		}
	}
	return kept
}

// localPaths returns the folders that would give this machine away.
func localPaths(scratch string) []string {
	checkout, _ := filepath.Abs("..")
	home, _ := os.UserHomeDir()
	var paths []string
	for _, dir := range []string{checkout, home, scratch, build.Default.GOROOT, build.Default.GOPATH} {
		if len(dir) > 1 {
			paths = append(paths, dir+string(filepath.Separator))
		}
	}
	return paths
}

func readEntries(name string) (entries []entry, _ error) {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{file.Name, data})
	}
	return entries, nil
}

// withoutMappedFolders takes the binary's folder out of a profile, which -trimpath cannot. Other parts stay as they are.
func withoutMappedFolders(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, nil
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return data, nil
	}
	for _, mapping := range p.Mapping {
		mapping.File = mapping.File[strings.LastIndex(mapping.File, "/")+1:]
	}
	var written bytes.Buffer
	err = p.Write(&written)
	return written.Bytes(), err
}

// namedFiles returns the text of the Go files that evidence names, by the end of their path.
func namedFiles(sources fs.FS, evidence []byte) (map[string]string, error) {
	whole := map[string]string{}
	return whole, fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, err error) error {
		recorded := path.Join(recordedDir, name)
		if err != nil || !strings.HasSuffix(name, ".go") || !bytes.Contains(evidence, []byte(recorded)) {
			return err
		}
		text, err := fs.ReadFile(sources, name)
		whole[recorded] = string(text)
		return err
	})
}

// withSource puts whole into the source part, which it makes if lagwhy showed no line.
func withSource(entries []entry, whole map[string]string) (_ []entry, err error) {
	find := func(name string) int { return slices.IndexFunc(entries, func(e entry) bool { return e.name == name }) }
	if find(sourceFile) < 0 {
		manifest := &entries[find(manifestFile)]
		var listed struct{ Parts []any }
		if err := json.Unmarshal(manifest.data, &listed); err != nil {
			return nil, err
		}
		part := map[string]string{"name": sourceFile, "kind": "source", "file": sourceFile}
		if manifest.data, err = withField(manifest.data, "parts", append(listed.Parts, part)); err != nil {
			return nil, err
		}
		entries = append(entries, entry{sourceFile, []byte("{}")})
	}
	source := &entries[find(sourceFile)]
	source.data, err = withField(source.data, "whole", whole)
	return entries, err
}

// withField sets one field of a JSON object, and leaves the others' text as it is.
func withField(object []byte, name string, value any) (_ []byte, err error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	if fields[name], err = json.Marshal(value); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func deflated(entries []entry) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestCompression) })
	for _, e := range entries {
		w, err := archive.Create(e.name)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(e.data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
