package grpcload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// The fields of grpc.reflection's request and response, which are the same in v1 and v1alpha.
const (
	askSymbol     = 4
	askServices   = 7
	replyFiles    = 4 // each of these two is a message whose field 1 repeats
	replyServices = 6
)

const maxReflection = 64 << 20

// A refusal is a status other than OK in answer to reflection.
type refusal struct{ status string }

func (r refusal) Error() string { return r.status }

// A reflector asks a server for its types, with the metadata of a target.
type reflector struct {
	target  httpload.Target
	options httpload.Options
	timeout time.Duration
	version string
}

// reflectSchema returns a schema that asks the server for what it needs, and the names of the server's services.
func reflectSchema(ctx context.Context, r reflector) (s *schema, services []string, err error) {
	var reply []byte
	for _, r.version = range []string{"v1", "v1alpha"} {
		if reply, err = r.ask(ctx, askServices, "*"); !errors.As(err, new(refusal)) {
			break
		}
	}
	if err != nil {
		return nil, nil, err
	}
	for name := range fieldsAt(reply, replyServices, 1, 1) {
		services = append(services, string(name))
	}
	s = newSchema("the server's reflection")
	s.fetch = func(name string) {
		reply, _ := r.ask(ctx, askSymbol, name) // the name is then reported as missing
		for data := range fieldsAt(reply, replyFiles, 1) {
			if file := new(descriptorpb.FileDescriptorProto); proto.Unmarshal(data, file) == nil {
				s.add(file)
			}
		}
		// A file may define services that this server does not run.
		maps.DeleteFunc(s.services, func(name string, _ *descriptorpb.ServiceDescriptorProto) bool {
			return !slices.Contains(services, name)
		})
	}
	return s, services, nil
}

// ask makes a call of one request, on a connection of its own, and returns the first reply.
func (r reflector) ask(ctx context.Context, field protowire.Number, value string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	message := protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), value)
	request, err := r.target.Request(ctx, r.options.Values, "/grpc.reflection."+r.version+".ServerReflection/ServerReflectionInfo", framed(message))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: r.options.TLS.Clone(), Protocols: new(http.Protocols), DisableKeepAlives: true}
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(true)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReflection))
	if err != nil {
		return nil, err
	}
	code, err := strconv.Atoi(cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")))
	switch {
	case err != nil:
		return nil, refusal{fmt.Sprint("HTTP ", response.StatusCode)}
	case code != 0:
		return nil, refusal{loadresult.GRPCStatus(code).Name}
	case len(body) < httpload.GRPCPrefix || !bytes.HasPrefix(body, []byte{0}):
		return nil, refusal{"no message that can be read"}
	}
	return body[httpload.GRPCPrefix:], nil
}

// fieldsAt yields the strings or messages that a path of field numbers leads to.
func fieldsAt(message []byte, path ...protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { walkFields(message, path, yield) }
}

func walkFields(message []byte, path []protowire.Number, yield func([]byte) bool) bool {
	if len(path) == 0 {
		return yield(message)
	}
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return true
		}
		if number == path[0] && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			if value, _ := protowire.ConsumeBytes(message[tag:]); !walkFields(value, path[1:], yield) {
				return false
			}
		}
		message = message[size:]
	}
}
