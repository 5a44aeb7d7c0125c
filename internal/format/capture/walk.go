package capture

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	only     string          // the path within an archive that is being looked for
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
	if archive, ok := enclosingFile(name); err != nil && ok {
		return o.within(archive, name)
	}
	switch {
	case err != nil && strings.Contains(name, "://"):
		return errors.New("a URL is not a file. To collect from a running service, use lagwhy diagnose")
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist. Check the path", name)
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", name, cause(err))
	case info.Mode()&fs.ModeDevice != 0:
		return o.settle(name, errors.New("is a device. Name a file, or - for standard input"))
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

// enclosingFile returns the regular file, if there is one, that name treats as a folder.
func enclosingFile(name string) (string, bool) {
	for parent := filepath.Dir(name); parent != name; name, parent = parent, filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil {
			return parent, info.Mode().IsRegular()
		}
	}
	return "", false
}

// within reads one file or folder of an archive or a capture, named as in bundle.zip/debug/node1.
func (o *opener) within(archive, name string) error {
	o.only = archive + filepath.ToSlash(strings.TrimPrefix(filepath.Clean(name), archive))
	defer func() { o.only = "" }()
	items, skips := len(o.items), len(o.skips)
	if err := o.settle(archive, o.file(archive, "")); err != nil {
		return err
	}
	// A file that is no archive comes back as itself.
	if len(o.items) == items && len(o.skips) == skips || len(o.items) > items && o.items[items].name == archive && o.items[items].manifest == nil {
		return fmt.Errorf("%s is not in %s. Check the path", name, archive)
	}
	return nil
}

// wanted reports whether a member of an archive is, holds or lies under what the user named.
func (o *opener) wanted(name string) bool {
	return o.only == "" || strings.HasPrefix(name+"/", o.only+"/") || strings.HasPrefix(o.only, name+"/")
}

func unreadable(err error) error {
	if isRefusal(err) {
		return err
	}
	return fmt.Errorf("cannot be read: %w", cause(err))
}

func (o *opener) stream(name string, r io.Reader) error {
	data, ok := redirected(r)
	if !ok {
		var err error
		if data, err = o.scratch.keep(io.LimitReader(r, maxBytes+1)); err != nil {
			return unreadable(err)
		}
	}
	o.given += data.size
	return o.read(input{content: data, name: name})
}

// redirected returns the rest of r if r is a file on disk, as with "< app.log", which needs no copy.
func redirected(r io.Reader) (content, bool) {
	file, ok := r.(*os.File)
	if !ok {
		return content{}, false
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return content{}, false
	}
	at, err := file.Seek(0, io.SeekCurrent)
	size := info.Size() - at
	return content{io.NewSectionReader(file, at, size), size}, err == nil && size > 0
}

func (o *opener) file(name, folder string) error {
	if absolute, err := filepath.Abs(name); err == nil && o.only == "" {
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
