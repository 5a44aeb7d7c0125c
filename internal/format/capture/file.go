package capture

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"strings"
)

// manifestName is the first entry of a capture file.
const manifestName = "manifest.json"

// stored is the manifest as a capture file holds it.
type stored struct {
	Signature string `json:"type"` // tells a capture from other zips that have a manifest.json
	Manifest
	Parts []storedPart `json:"parts"`

	taken map[string]bool // the parts' files, in lower case
}

const signature = "lagwhy capture"

// A storedPart adds the zip entry, which is unique and safe to unpack where a part's name need not be.
type storedPart struct {
	Part
	File string `json:"file"`
}

// add gives part an entry of its own, with the extension if there is one.
func (s *stored) add(part Part, extension string) {
	name := safeName(lastElement(part.Name), "part")
	name = unusedName(strings.TrimSuffix(name, path.Ext(name)), cmp.Or(extension, path.Ext(name)), func(name string) bool {
		return s.taken[strings.ToLower(name)] || strings.EqualFold(name, manifestName)
	})
	s.taken[strings.ToLower(name)] = true
	s.Parts = append(s.Parts, storedPart{part, name})
}

func (c *Capture) writeZip(w io.Writer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var redacted redaction
	defer redacted.scratch.close()
	manifest, err := redacted.manifest(c.Manifest)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}

	archive := zip.NewWriter(w)
	write := func(header zip.FileHeader, part Part) error {
		entry, err := archive.CreateHeader(&header)
		if err != nil {
			return err
		}
		return redacted.write(entry, part)
	}
	// Stored, so that the signature can be seen in a file that has lost its end.
	if err := write(zip.FileHeader{Name: manifestName, Method: zip.Store, Modified: c.End}, Part{content: inMemory(append(text, '\n'))}); err != nil {
		return err
	}
	for _, part := range manifest.Parts {
		header := zip.FileHeader{Name: part.File, Method: zip.Deflate, Modified: cmp.Or(part.Taken, c.End)}
		if part.Kind == Trace || isGzip(part.content.head(3)) {
			header.Method = zip.Store
		}
		if err := write(header, part.Part); err != nil {
			return err
		}
	}
	return archive.Close()
}

// head returns up to n bytes from the start.
func (c content) head(n int64) []byte {
	head := make([]byte, min(n, c.size))
	got, _ := c.open().ReadAt(head, 0) // a failure shows again when the content is read
	return head[:got]
}

func hasSignature(text []byte) bool { return bytes.Contains(text, []byte(`"`+signature+`"`)) }

// parseManifest returns the manifest in text, or nil if text is some other program's.
func parseManifest(text []byte) (*stored, error) {
	// The number is read alone first: a newer format may have changed any other field.
	var number struct {
		Signature string `json:"type"`
		Format    int    `json:"format"`
		Tool      any    `json:"tool"`
	}
	err := json.Unmarshal(text, &number)
	if number.Signature != signature && (err == nil || !hasSignature(text)) {
		return nil, nil
	}
	if number.Format > Format {
		return nil, fmt.Errorf("is a capture of format %d, written by lagwhy %.40v, and this release reads up to format %d. Upgrade lagwhy",
			number.Format, cmp.Or(number.Tool, "of a later release"), Format)
	}
	var manifest stored
	if err := json.Unmarshal(text, &manifest); err != nil {
		return nil, fmt.Errorf("is a capture whose manifest is damaged (%w). Copy it again, or unzip it and analyze its files", err)
	}
	if manifest.Format < 1 {
		return nil, errors.New("is a capture whose manifest has no format number. Unzip it and analyze its files")
	}
	return &manifest, nil
}

// zipManifest returns the archive's manifest, or nil if the archive is not a capture.
func zipManifest(archive *zip.Reader) (*stored, error) {
	entry, err := archive.Open(manifestName)
	if err != nil {
		return nil, nil
	}
	defer entry.Close()
	text, err := io.ReadAll(io.LimitReader(entry, maxManifest))
	if err != nil && hasSignature(text) {
		return nil, fmt.Errorf("is a capture whose manifest is damaged (%w). Copy it again", err)
	}
	return parseManifest(text)
}

// readCapture adds the capture that manifest describes. A damaged part costs only itself.
func (o *opener) readCapture(in input, archive *zip.Reader, manifest *stored) error {
	entries := make(map[string]*zip.File, len(archive.File))
	for _, entry := range archive.File {
		entries[entry.Name] = entry
	}
	found := item{input: in, manifest: &manifest.Manifest}
	for _, part := range manifest.Parts {
		if err := o.count(); err != nil {
			return err
		}
		if !o.wanted(in.name + "/" + part.Name) {
			continue
		}
		entry := entries[part.File]
		delete(entries, part.File)
		err := errors.New("it is not in the file")
		if entry != nil {
			part.content, err = o.zipContent(in, entry)
		}
		switch {
		case isRefusal(err):
			return err
		case err != nil:
			manifest.Warnings = append(manifest.Warnings, fmt.Sprintf("%s is damaged: its %s was left out (%v)", in.name, part.Name, err))
		default:
			found.parts = append(found.parts, part.Part)
		}
	}
	if len(found.parts) == 0 && o.only != "" {
		return nil
	}
	if len(found.parts) == 0 && len(manifest.Parts) > 0 {
		return errors.New("is a capture whose parts are all damaged. Copy it again")
	}
	o.items = append(o.items, found)
	return nil
}

// zipContent returns an entry's bytes: in place if it is stored, so that a trace is never copied.
func (o *opener) zipContent(in input, entry *zip.File) (content, error) {
	const encrypted = 1
	if entry.Flags&encrypted != 0 {
		return content{}, errors.New("it is protected by a password")
	}
	// The zip reader holds an entry to its stated size, so a bomb is refused unopened.
	// Entries can overlap, so those read in place count too.
	size := int64(min(entry.UncompressedSize64, maxBytes+1))
	if err := o.spend(size); err != nil {
		return content{}, err
	}
	if entry.Method != zip.Store {
		r, err := entry.Open()
		if err != nil {
			return content{}, err
		}
		defer r.Close()
		return o.scratch.keep(r)
	}
	offset, err := entry.DataOffset()
	if err != nil {
		return content{}, err
	}
	if offset < 0 || size > in.size-offset {
		return content{}, io.ErrUnexpectedEOF
	}
	data := content{io.NewSectionReader(in.at, offset, size), size}
	sum := crc32.NewIEEE()
	if _, err := io.CopyBuffer(sum, data.open(), make([]byte, min(size+1, 256<<10))); err != nil {
		return content{}, err
	}
	if sum.Sum32() != entry.CRC32 {
		return content{}, zip.ErrChecksum
	}
	return data, nil
}
