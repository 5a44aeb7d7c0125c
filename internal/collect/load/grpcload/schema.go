package grpcload

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	// The well-known types, which a .proto file imports and few have a copy of.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

// A schema is the services and types of some files. It links them by the names
// of types and only as far as a request needs, because imports cannot be relied
// on: many supply only options, and generated code often registers a file under
// another path than the one it is imported by. Any goroutine may use it.
type schema struct {
	from    string            // says where it came from, for messages
	fetch   func(name string) // adds the file that defines a name, if it can; may be nil
	encoded []byte            // a descriptor set, if it came from files

	mu       sync.Mutex
	services map[string]*descriptorpb.ServiceDescriptorProto
	types    map[string]*file
	asked    map[string]bool // of fetch
	linked   protoregistry.Files
}

type file struct {
	*descriptorpb.FileDescriptorProto
	begun bool // its linking
	err   error
}

func newSchema(from string) *schema {
	return &schema{from: from, services: map[string]*descriptorpb.ServiceDescriptorProto{}, types: map[string]*file{}, asked: map[string]bool{}}
}

func join(scope, name string) string { return strings.TrimPrefix(scope+"."+name, ".") }

// add takes a file over. One that defines a type again is left out. The caller holds the lock, or the only reference.
func (s *schema) add(proto *descriptorpb.FileDescriptorProto) {
	var names []string
	for _, enum := range proto.EnumType {
		names = append(names, join(proto.GetPackage(), enum.GetName()))
	}
	eachMessage(proto.GetPackage(), proto.MessageType, func(name string, message *descriptorpb.DescriptorProto) {
		names = append(names, name)
		for _, enum := range message.EnumType {
			names = append(names, join(name, enum.GetName()))
		}
	})
	if slices.ContainsFunc(names, func(name string) bool { return s.types[name] != nil }) {
		return
	}
	for _, service := range proto.Service {
		s.services[join(proto.GetPackage(), service.GetName())] = service
	}
	f := &file{FileDescriptorProto: &descriptorpb.FileDescriptorProto{
		Name:    new(strconv.Itoa(len(s.types)) + "/" + proto.GetName()), // paths are not unique
		Package: proto.Package, Syntax: proto.Syntax, Edition: proto.Edition, Options: proto.Options,
		MessageType: proto.MessageType, EnumType: proto.EnumType,
	}}
	for _, name := range names {
		s.types[name] = f
	}
}

func eachMessage(scope string, messages []*descriptorpb.DescriptorProto, visit func(name string, message *descriptorpb.DescriptorProto)) {
	for _, message := range messages {
		name := join(scope, message.GetName())
		visit(name, message)
		eachMessage(name, message.NestedType, visit)
	}
}

// need tries once to get a name that is not there.
func (s *schema) need(name string) {
	if s.types[name] != nil || s.services[name] != nil || s.asked[name] {
		return
	}
	s.asked[name] = true
	if known, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name)); err == nil && isWellKnown(known) {
		s.add(protodesc.ToFileDescriptorProto(known.ParentFile()))
	} else if s.fetch != nil {
		s.fetch(name)
	}
}

func isWellKnown(d protoreflect.Descriptor) bool {
	return strings.HasPrefix(string(d.FullName()), "google.protobuf.")
}

// resolve returns the full name of a type as it is written in a scope, and its file or nil.
func (s *schema) resolve(scope, name string) (string, *file) {
	if full, isFull := strings.CutPrefix(name, "."); isFull {
		scope, name = "", full
	}
	for ; scope != ""; scope = string(protoreflect.FullName(scope).Parent()) {
		if f := s.types[join(scope, name)]; f != nil {
			return join(scope, name), f
		}
	}
	s.need(name)
	return name, s.types[name]
}

// link makes a file's types usable. A field whose type is nowhere gets a placeholder.
func (s *schema) link(f *file) error {
	if f.begun {
		return f.err
	}
	f.begun = true
	eachMessage(f.GetPackage(), f.MessageType, func(scope string, message *descriptorpb.DescriptorProto) {
		message.Extension = nil
		for _, field := range message.Field {
			if field.DefaultValue = nil; field.TypeName == nil {
				continue
			}
			name, home := s.resolve(scope, field.GetTypeName())
			field.TypeName = new("." + name)
			if home == nil || s.link(home) != nil {
				field.Type, field.Options = descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum(), nil
			} else if home != f && !slices.Contains(f.Dependency, home.GetName()) {
				f.Dependency = append(f.Dependency, home.GetName())
			}
		}
	})
	linked, err := protodesc.FileOptions{AllowUnresolvable: true}.New(f.FileDescriptorProto, &s.linked)
	if err == nil {
		err = s.linked.RegisterFile(linked)
	}
	f.err = err
	return err
}

// message returns a type as it is written in a scope.
func (s *schema) message(scope, name string) (protoreflect.MessageDescriptor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, f := s.resolve(scope, name)
	if f == nil {
		return nil, errMissing(name)
	}
	if err := s.link(f); err != nil {
		return nil, fmt.Errorf("the definition of %s in %s is not valid: %w", name, s.from, err)
	}
	found, _ := s.linked.FindDescriptorByName(protoreflect.FullName(name))
	if message, ok := found.(protoreflect.MessageDescriptor); ok {
		return message, nil
	}
	return nil, errMissing(name)
}

func errMissing(name string) error {
	return fmt.Errorf("the message type %s is defined nowhere: add its file or folder with --proto", name)
}

// service returns nil for one that is not there.
func (s *schema) service(name string) *descriptorpb.ServiceDescriptorProto {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.need(name)
	return s.services[name]
}

func (s *schema) serviceNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.services))
}

// A resolver lets protojson find the types in an Any. It knows no extensions.
type resolver struct {
	*protoregistry.Types
	schema *schema
}

func (r resolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	message, err := r.schema.message("", url[strings.LastIndexByte(url, '/')+1:])
	if err != nil {
		return nil, err
	}
	return dynamicpb.NewMessageType(message), nil
}
