package capture

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

func isTar(head []byte) bool {
	return len(head) >= 263 && string(head[257:262]) == "ustar" && (head[262] == 0 || head[262] == ' ')
}

func (o *opener) gzip(in input) error {
	var data content
	r, damage := gzip.NewReader(in.open())
	if damage == nil {
		data, damage = o.scratch.keep(metered{r, &o.budget})
	}
	if isRefusal(damage) {
		return damage
	}
	in.content = data
	in.depth++
	o.counted--                                                              // it is still one file
	if damage == nil || errors.Is(damage, gzip.ErrHeader) && data.size > 0 { // bytes after the end harm nothing
		return o.read(in)
	}
	if !errors.Is(damage, io.ErrUnexpectedEOF) {
		return fmt.Errorf("is a damaged gzip file (%w). Copy it again", damage)
	}
	// The start of a log, a trace or a tar is worth having.
	if err := o.read(in); err != nil {
		if isRefusal(err) {
			return err
		}
		return errors.New("is a gzip file that was cut off. Copy it again")
	}
	o.warnings = append(o.warnings, in.name+" was cut off: only its beginning was read")
	return nil
}

func (o *opener) zip(in input, head []byte) error {
	archive, err := zip.NewReader(in.open(), in.size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		what := "zip file"
		if hasSignature(head) {
			what = "capture"
		}
		return fmt.Errorf("is a %s that was cut off or damaged: its table of contents cannot be read. Copy it again", what)
	}
	if len(archive.File) > maxFiles {
		return errTooMany
	}
	manifest, err := zipManifest(archive)
	if err != nil {
		return err
	}
	if manifest != nil {
		return o.readCapture(in, archive, manifest)
	}
	files := 0
	for _, entry := range archive.File {
		member, ok := in.member(entry.Name)
		if !ok || !entry.Mode().IsRegular() {
			continue
		}
		if files++; !o.wanted(member.name) {
			continue
		}
		if member.content, err = o.zipContent(in, entry); err != nil {
			err = unreadable(err)
		} else {
			err = o.read(member)
		}
		if err := o.settle(member.name, err); err != nil {
			return err
		}
	}
	if files == 0 {
		return errEmptyArchive
	}
	return nil
}

var errEmptyArchive = errors.New("is an archive with no files in it")

// tar reads the members in place.
func (o *opener) tar(in input) error {
	r := in.open()
	archive := tar.NewReader(r)
	for files := 0; ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && files == 0:
			return errEmptyArchive
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return errors.New("is a tar file that was cut off or damaged: the rest of it is missing. Copy it again")
		}
		member, ok := in.member(header.Name)
		if !ok || header.Typeflag != tar.TypeReg {
			continue
		}
		if files++; !o.wanted(member.name) {
			continue
		}
		offset, _ := r.Seek(0, io.SeekCurrent)
		size := min(header.Size, in.size-offset)
		member.content = content{io.NewSectionReader(in.at, offset, size), size}
		if size < header.Size {
			o.warnings = append(o.warnings, member.name+" was cut off: only its beginning was read")
		}
		if err := o.settle(member.name, o.read(member)); err != nil {
			return err
		}
	}
}

// member names a file of the archive in, or reports that it is clutter.
func (in input) member(name string) (input, bool) {
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
	if slices.ContainsFunc(strings.Split(name, "/"), isClutter) {
		return input{}, false
	}
	return input{name: in.name + name, folder: path.Dir(in.name + name), depth: in.depth + 1}, true
}
