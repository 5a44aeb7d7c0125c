package grpcload

import (
	"bytes"
	"compress/gzip"
	"io"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// embeddedFiles finds the descriptors that generated code leaves in a Go binary,
// stripped or not. Today's generator writes them plainly; gogo's and the older one compress them.
func embeddedFiles(binary []byte) (files []*descriptorpb.FileDescriptorProto) {
	keep := func(data []byte) {
		file := new(descriptorpb.FileDescriptorProto)
		if proto.Unmarshal(data, file) == nil && strings.HasSuffix(file.GetName(), ".proto") && len(file.MessageType)+len(file.EnumType)+len(file.Service) > 0 {
			files = append(files, file)
		}
	}
	for at := range occurrences(binary, ".proto") {
		if start := descriptorStart(binary[:at+len(".proto")]); start >= 0 {
			keep(descriptorAt(binary[start:]))
		}
	}
	var unzip gzip.Reader
	for at := range occurrences(binary, "\x1f\x8b\x08\x00") {
		if unzip.Reset(bytes.NewReader(binary[at:])) == nil {
			unzip.Multistream(false)
			if data, err := io.ReadAll(io.LimitReader(&unzip, maxSource)); err == nil {
				keep(data)
			}
		}
	}
	return files
}

func occurrences(data []byte, text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			i := bytes.Index(data[at:], []byte(text))
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}

// The numbers of FileDescriptorProto's fields that say where one starts and ends.
const (
	fileName    = 1
	fileSyntax  = 12
	fileEdition = 14
)

// descriptorStart returns where the name field starts whose value ends data, or -1.
func descriptorStart(data []byte) int {
	const longestName = 1024
	for length := len("x.proto"); length < min(len(data), longestName); length++ {
		start := len(data) - length
		if data[start] < ' ' || data[start] > '~' {
			break
		}
		var buffer [3]byte
		head := protowire.AppendVarint(protowire.AppendTag(buffer[:0], fileName, protowire.BytesType), uint64(length))
		if bytes.HasSuffix(data[:start], head) {
			return start - len(head)
		}
	}
	return -1
}

// descriptorAt returns the descriptor with which data starts. Nothing marks its
// end, but its fields are in order, so it ends where they stop making sense.
func descriptorAt(data []byte) []byte {
	fields := new(descriptorpb.FileDescriptorProto).ProtoReflect().Descriptor().Fields()
	var last protowire.Number
	var syntax string
	for end := 0; ; {
		number, _, size := protowire.ConsumeField(data[end:])
		field := fields.ByNumber(number)
		var piece descriptorpb.FileDescriptorProto
		sound := size > 0 && size < maxSource && field != nil && (number > last || number == last && field.IsList()) &&
			proto.Unmarshal(data[end:end+size], &piece) == nil && len(piece.ProtoReflect().GetUnknown()) == 0
		switch number {
		case fileSyntax:
			syntax = piece.GetSyntax()
			sound = sound && slices.Contains([]string{"proto2", "proto3", "editions"}, syntax)
		case fileEdition:
			sound = sound && syntax == "editions"
		}
		if !sound {
			return data[:end]
		}
		end, last = end+size, number
	}
}
