package capture

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An input is one file on its way to being recognised.
type input struct {
	content
	name   string // as the user would know it: bundle.zip/debug/heap
	folder string // the folder that it was found in; empty if the user named it
	depth  int    // archives around it
}

// An item is one usable file: a capture, or a loose file with a part for each kind that it holds.
type item struct {
	input
	manifest *Manifest // nil for a loose file
	parts    []Part
	build    build
}

// A skip is a file that could not be used.
type skip struct {
	name string
	why  error // reads on from the name: "is empty"
}

// An opener walks folders and archives, and sorts what it finds into items and skips.
type opener struct {
	budget
	scratch  scratch
	files    []*os.File
	seen     map[string]bool // paths on disk, so that none is counted twice
	items    []item
	skips    []skip
	warnings []string
}

func (o *opener) close() error {
	errs := []error{o.scratch.close()}
	for _, file := range o.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}

// A namedRefusal is a refusal that already says which file it is about.
type namedRefusal struct{ error }

// settle records why a file is unusable. It returns only an error that ends the Open.
func (o *opener) settle(name string, err error) error {
	if _, named := errors.AsType[namedRefusal](err); named || err == nil {
		return err
	}
	if isRefusal(err) {
		return namedRefusal{fmt.Errorf("%s %w", name, err)}
	}
	o.skips = append(o.skips, skip{name, err})
	return nil
}

// argument reads a path that the user gave.
func (o *opener) argument(name string, stdin io.Reader) error {
	if name == "-" {
		if stdin == nil {
			return errors.New("this command does not read standard input. Name a file")
		}
		return o.settle("standard input", o.stream("standard input", stdin))
	}
	info, err := os.Stat(name)
	switch {
	case err != nil && strings.Contains(name, "://"):
		return errors.New("a URL is not a file. To collect from a running service, use lagwhy diagnose")
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist. Check the path", name)
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", name, cause(err))
	case info.IsDir():
		return o.folder(name)
	case info.Mode().IsRegular() && info.Size() > 0:
		return o.settle(name, o.file(name, ""))
	}
	// A pipe, or a file of /proc, has no size and cannot seek.
	file, err := os.Open(name)
	if err != nil {
		return o.settle(name, unreadable(err))
	}
	defer file.Close()
	return o.settle(name, o.stream(name, file))
}

func unreadable(err error) error {
	if isRefusal(err) {
		return err
	}
	return fmt.Errorf("cannot be read: %w", cause(err))
}

func (o *opener) stream(name string, r io.Reader) error {
	data, err := o.scratch.keep(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return unreadable(err)
	}
	o.given += data.size
	return o.read(input{content: data, name: name})
}

func (o *opener) file(name, folder string) error {
	if absolute, err := filepath.Abs(name); err == nil {
		if o.seen[absolute] {
			return nil
		}
		o.seen[absolute] = true
	}
	file, err := os.Open(name)
	if err != nil {
		return unreadable(err)
	}
	before := len(o.items)
	defer func() {
		if len(o.items) > before {
			o.files = append(o.files, file)
		} else {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return unreadable(err)
	}
	o.given += info.Size()
	return o.read(input{content: content{file, info.Size()}, name: name, folder: folder})
}

// folder reads the files under root. It lists them all first, so that too many are refused at once.
func (o *opener) folder(root string) error {
	var names []string
	// The separator makes WalkDir follow a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return o.settle(name, unreadable(err))
		case name == root+string(filepath.Separator):
		case isClutter(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !isClutter(entry.Name()):
			// Links to files are followed. Pipes and devices are not opened: they could block.
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				names = append(names, name)
			}
		}
		if len(names) > maxFiles {
			return o.settle(root, errTooMany)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return o.settle(root, errors.New("is a folder with no files in it"))
	}
	for _, name := range names {
		if err := o.settle(name, o.file(name, filepath.Dir(name))); err != nil {
			return err
		}
	}
	return nil
}

// isClutter reports whether a file or folder is one that tools leave behind unasked.
func isClutter(base string) bool {
	return strings.HasPrefix(base, ".") && base != "." && base != ".." || base == "__MACOSX" || base == "Thumbs.db"
}

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

func isTar(head []byte) bool {
	return len(head) >= 263 && string(head[257:262]) == "ustar" && (head[262] == 0 || head[262] == ' ')
}

// read unpacks or recognises one file. Its error says why the file is unusable.
func (o *opener) read(in input) error {
	if err := o.count(); err != nil {
		return err
	}
	switch {
	case in.size > maxBytes:
		return errTooLarge
	case in.depth > maxNesting:
		return errTooDeep
	}
	switch head := in.head(512); {
	case isGzip(head):
		return o.gzip(in)
	case isZip(head):
		return o.zip(in, head)
	case isTar(head):
		return o.tar(in)
	}
	found, err := recognise(in)
	if len(found.parts) == 0 {
		return err
	}
	if o.items = append(o.items, found); err != nil {
		o.warnings = append(o.warnings, fmt.Sprintf("part of %s %v", in.name, err))
	}
	return nil
}

func (o *opener) unpack(r io.Reader) (content, error) {
	return o.scratch.keep(metered{r, &o.budget})
}

func (o *opener) gzip(in input) error {
	var data content
	r, damage := gzip.NewReader(in.open())
	if damage == nil {
		data, damage = o.unpack(r)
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
		files++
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
		files++
		offset, _ := r.Seek(0, io.SeekCurrent)
		size := min(header.Size, in.size-offset)
		member.content = content{io.NewSectionReader(in.at, offset, size), size}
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
