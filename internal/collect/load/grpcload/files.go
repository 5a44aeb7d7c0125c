package grpcload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	maxSource = 16 << 20
	maxBinary = 1 << 30
)

// A fileReader fills a schema from files.
type fileReader struct {
	schema *schema
	seen   map[string]bool // sources, by absolute path
}

// readFiles reads .proto files, folders of them, descriptor sets and Go binaries.
func readFiles(from string, paths []string) (*schema, error) {
	r := fileReader{newSchema(from), map[string]bool{}}
	for _, path := range paths {
		if err := r.read(path); err != nil {
			return nil, err
		}
	}
	return r.schema, nil
}

// add keeps the file as it was read, too. Encoded sets can be joined end to end.
func (r fileReader) add(file *descriptorpb.FileDescriptorProto) {
	set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{file}}
	r.schema.encoded, _ = proto.MarshalOptions{AllowPartial: true}.MarshalAppend(r.schema.encoded, set) // nothing else can fail
	r.schema.add(file)
}

func (r fileReader) read(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("%w: check the path", err)
	case info.IsDir():
		return filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Ext(name) != ".proto" {
				return err
			}
			return r.readSource(name)
		})
	case filepath.Ext(path) == ".proto":
		return r.readSource(path)
	}
	data, err := readAtMost(path, maxBinary)
	if err != nil {
		return err
	}
	var set descriptorpb.FileDescriptorSet
	if proto.Unmarshal(data, &set) != nil || len(set.File) == 0 {
		set.File = embeddedFiles(data)
	}
	if len(set.File) == 0 {
		return fmt.Errorf("%s holds no protobuf types: give a .proto file, a folder of them, a descriptor set, or the server's Go binary", path)
	}
	for _, file := range set.File {
		r.add(file)
	}
	return nil
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if info.Size() <= limit {
		data.Grow(int(info.Size()) + bytes.MinRead)
		_, err = data.ReadFrom(io.LimitReader(file, limit+1))
	}
	if max(info.Size(), int64(data.Len())) > limit {
		return nil, fmt.Errorf("%s is larger than %d MB: check that this is the right file", path, limit>>20)
	}
	return data.Bytes(), err
}

// readSource reads a .proto file, and those of its imports that can be found.
func (r fileReader) readSource(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil || r.seen[absolute] {
		return err
	}
	r.seen[absolute] = true
	text, err := readAtMost(path, maxSource)
	if err != nil {
		return err
	}
	handler := reporter.NewHandler(nil)
	syntax, err := parser.Parse(path, bytes.NewReader(text), handler)
	if err != nil {
		return err
	}
	parsed, err := parser.ResultFromAST(syntax, true, handler)
	if err != nil {
		return err
	}
	// This leaves custom options alone, and so needs no imports.
	if _, err := options.InterpretUnlinkedOptions(parsed); err != nil {
		return err
	}
	r.add(parsed.FileDescriptorProto())
	for _, imported := range parsed.FileDescriptorProto().Dependency {
		if found := findImport(filepath.Dir(absolute), imported); found != "" {
			err = errors.Join(err, r.readSource(found))
		}
	}
	return err
}

// findImport looks in a folder and in each above it. Failing that it drops the
// start of the path, which is often a repository's name that a checkout lacks.
func findImport(folder, path string) string {
	if strings.HasPrefix(path, "google/protobuf/") {
		return ""
	}
	for more := true; more; _, path, more = strings.Cut(path, "/") {
		for root, below := folder, ""; root != below; root, below = filepath.Dir(root), root {
			if info, err := os.Stat(filepath.Join(root, path)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(root, path)
			}
		}
	}
	return ""
}
