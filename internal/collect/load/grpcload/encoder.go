package grpcload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
)

// An encoder compiles a request with placeholders into pieces. Encodings of
// fields can be joined in any order, so the fixed ones are encoded once, and
// each request pays only for those that vary. Its errors name a field and never
// quote a value, which may be a secret.
type encoder struct {
	schema *schema
	values *vary.Set
}

// pieces are the fields of one message. Each appends its own encoding.
type pieces []httpload.Fill

func (p pieces) append(dst []byte, row vary.Row) (_ []byte, err error) {
	for i := 0; i < len(p) && err == nil; i++ {
		dst, err = p[i](dst, row)
	}
	return dst, err
}

func (e encoder) varies(text []byte) bool { return e.values != nil && vary.Has(string(text)) }

func (e encoder) marshal(kind protoreflect.MessageDescriptor, text []byte, partial bool) ([]byte, error) {
	message := dynamicpb.NewMessage(kind)
	if err := (protojson.UnmarshalOptions{Resolver: resolver{schema: e.schema}, AllowPartial: partial}).Unmarshal(text, message); err != nil {
		return nil, err
	}
	return proto.MarshalOptions{AllowPartial: true, Deterministic: true}.Marshal(message)
}

// message compiles valid JSON. Its path is empty for the request itself.
func (e encoder) message(kind protoreflect.MessageDescriptor, text []byte, path string) (all pieces, err error) {
	var members map[string]json.RawMessage
	if isWellKnown(kind) || json.Unmarshal(text, &members) != nil { // those types have forms of their own
		whole, err := e.throughJSON(kind, string(text), fmt.Errorf("%s is not a valid %s", describe(path), kind.FullName()))
		return pieces{whole}, err
	}
	chosen := map[protoreflect.OneofDescriptor]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		field, path := cmp.Or(kind.Fields().ByJSONName(name), kind.Fields().ByTextName(name)), join(path, name)
		if field == nil {
			return nil, fmt.Errorf("the request has an unknown field %.80q: %s has %s", path, kind.FullName(), fieldNames(kind))
		}
		if oneof := field.ContainingOneof(); oneof != nil && string(members[name]) != "null" {
			if other, taken := chosen[oneof]; taken {
				return nil, fmt.Errorf("the request has both %s and %s, of which only one may be set", other, path)
			}
			chosen[oneof] = path
		}
		items := []json.RawMessage{members[name]}
		if field.IsList() && json.Unmarshal(members[name], &items) != nil {
			return nil, fmt.Errorf("%s is repeated: write it as an array", describe(path))
		}
		for _, item := range items {
			piece, err := e.field(field, item, path)
			if err != nil {
				return nil, err
			}
			all = append(all, piece)
		}
	}
	return all, nil
}

// field compiles one value of a field.
func (e encoder) field(field protoreflect.FieldDescriptor, text []byte, path string) (httpload.Fill, error) {
	kind := field.Message()
	switch {
	case kind != nil && kind.IsPlaceholder() && string(text) != "null":
		return nil, fmt.Errorf("in %s, %w", describe(path), errMissing(string(kind.FullName())))
	case field.Kind() == protoreflect.MessageKind && !field.IsMap() && !isWellKnown(kind) && text[0] == '{':
		inner, err := e.message(kind, text, path)
		return delimited(field.Number(), inner.append), err
	}
	invalid := fmt.Errorf("%s needs %s", describe(path), expected(field))
	var written string
	if e.varies(text) && json.Unmarshal(text, &written) == nil {
		template, err := e.values.Parse(strings.TrimPrefix(written, "\x00"), vary.Plain)
		if err != nil {
			return nil, err
		}
		if direct := scalar(field, template, invalid); direct != nil {
			return direct, nil
		}
	}
	member := string(text)
	if field.IsList() {
		member = "[" + member + "]"
	}
	return e.throughJSON(field.ContainingMessage(), "{"+strconv.Quote(field.TextName())+":"+member+"}", invalid)
}

// throughJSON leaves the work to protojson: once if the text is fixed, and otherwise for each request.
func (e encoder) throughJSON(kind protoreflect.MessageDescriptor, text string, invalid error) (httpload.Fill, error) {
	template, err := e.values.Parse(unquoteBare(text), vary.JSON)
	if err != nil {
		return nil, err
	}
	if template == nil {
		fixed, err := e.marshal(kind, []byte(text), true)
		if err != nil {
			return nil, invalid
		}
		return func(dst []byte, _ vary.Row) ([]byte, error) { return append(dst, fixed...), nil }, nil
	}
	return func(dst []byte, row vary.Row) ([]byte, error) {
		encoded, err := e.marshal(kind, template.Append(nil, row), true)
		if err != nil {
			return dst, invalid
		}
		return append(dst, encoded...), nil
	}, nil
}

// scalar encodes text and whole numbers without JSON. It returns nil for other fields.
// Bytes are taken as text, because no placeholder could stand inside base64.
func scalar(field protoreflect.FieldDescriptor, template *vary.Template, invalid error) httpload.Fill {
	number, kind := field.Number(), field.Kind()
	size, signed := 64, true
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return delimited(number, func(dst []byte, row vary.Row) ([]byte, error) {
			start := len(dst)
			if dst = template.Append(dst, row); kind == protoreflect.StringKind && !utf8.Valid(dst[start:]) {
				return dst, invalid
			}
			return dst, nil
		})
	case protoreflect.Int64Kind:
	case protoreflect.Int32Kind:
		size = 32
	case protoreflect.Uint64Kind:
		signed = false
	case protoreflect.Uint32Kind:
		size, signed = 32, false
	default:
		return nil
	}
	return func(dst []byte, row vary.Row) ([]byte, error) {
		var buffer [32]byte
		digits := string(template.Append(buffer[:0], row))
		var value uint64
		var err error
		if signed {
			var n int64
			n, err = strconv.ParseInt(digits, 10, size)
			value = uint64(n)
		} else {
			value, err = strconv.ParseUint(digits, 10, size)
		}
		if err != nil {
			return dst, invalid
		}
		return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.VarintType), value), nil
	}
}

// delimited puts a tag and a length before content.
func delimited(number protowire.Number, content httpload.Fill) httpload.Fill {
	return func(dst []byte, row vary.Row) ([]byte, error) {
		dst = protowire.AppendTag(dst, number, protowire.BytesType)
		start := len(dst)
		dst, err := content(dst, row)
		var length [10]byte
		return slices.Insert(dst, start, protowire.AppendVarint(length[:0], uint64(len(dst)-start))...), err
	}
}

func describe(path string) string {
	if path == "" {
		return "the request"
	}
	return "the request's field " + path
}

func fieldNames(kind protoreflect.MessageDescriptor) string {
	var names []string
	for i := range kind.Fields().Len() {
		names = append(names, kind.Fields().Get(i).TextName())
	}
	return cmp.Or(strings.Join(names, ", "), "no fields")
}

// expected says what a field takes.
func expected(field protoreflect.FieldDescriptor) string {
	switch {
	case field.IsMap():
		return fmt.Sprintf("an object whose keys are of type %s, and whose values are each %s", field.MapKey().Kind(), expected(field.MapValue()))
	case field.Message() != nil:
		return "a valid " + string(field.Message().FullName())
	case field.Kind() == protoreflect.BytesKind:
		return "bytes in base64, or text with a {{placeholder}}"
	case field.Enum() != nil:
		var names []string
		for i := range min(field.Enum().Values().Len(), maxListed) {
			names = append(names, string(field.Enum().Values().Get(i).Name()))
		}
		return "one of " + strings.Join(names, ", ")
	}
	return "a valid " + field.Kind().String()
}
