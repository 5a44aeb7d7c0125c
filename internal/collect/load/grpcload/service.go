// Package grpcload turns requests in JSON into gRPC calls, which package httpload carries.
package grpcload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
)

// Types finds the message types of servers: in the user's files, or else by
// reflection, or else in the server's binary. It remembers them, so that the
// later steps of a ramp need nothing of an overloaded server. The zero value is ready for use.
type Types struct {
	// Binary returns the path of the program that listens at a URL's address, or "". It may be nil.
	Binary func(*url.URL) string

	given *schema
	found sync.Map // a *schema for each server and service
}

// ReadFiles takes the types from .proto files, folders of them, descriptor sets or Go binaries.
func (t *Types) ReadFiles(paths []string) (err error) {
	t.given, err = readFiles("--proto", paths)
	return err
}

// DescriptorSet returns all that ReadFiles read, as one file.
func (t *Types) DescriptorSet() []byte { return t.given.encoded }

// Prepare encodes each target's body, which is JSON, as its method's request.
// Besides reflection it makes no call. The types may be nil.
func Prepare(ctx context.Context, options httpload.Options, types *Types, timeout time.Duration) (exchange.Service, error) {
	p := preparer{ctx: ctx, options: options, types: cmp.Or(types, new(Types)), timeout: timeout, methods: map[string]method{}}
	options.Targets = slices.Clone(options.Targets)
	for i := range options.Targets {
		target := &options.Targets[i]
		m, err := p.method(*target)
		if err != nil {
			return exchange.Service{}, err
		}
		if err := m.encode(target, options.Values, maxSamples/len(options.Targets)); err != nil {
			if len(options.Targets) > 1 {
				err = fmt.Errorf("request %d: %w", i+1, err)
			}
			return exchange.Service{}, err
		}
	}
	return httpload.Prepare(ctx, options, timeout)
}

type preparer struct {
	ctx     context.Context
	options httpload.Options
	types   *Types
	timeout time.Duration
	methods map[string]method // by the name of a target
}

// A method is what is known of one.
type method struct {
	schema  *schema
	input   protoreflect.MessageDescriptor
	streams bool  // its replies
	unknown error // why there is none of that
}

func (p *preparer) method(target httpload.Target) (m method, err error) {
	m, known := p.methods[target.Name()]
	if !known {
		m, err = p.findMethod(target)
		p.methods[target.Name()] = m
	}
	return m, err
}

func (p *preparer) findMethod(target httpload.Target) (method, error) {
	serviceName, name, _ := strings.Cut(strings.TrimPrefix(target.URL.Path, "/"), "/")
	s, unknown, err := p.findSchema(target, serviceName)
	switch {
	case err != nil:
		return method{}, err
	case unknown != nil && name == "":
		return method{}, errors.New("the URL needs a method: write it as grpc://localhost:50051/package.Service/Method")
	case unknown != nil:
		return method{unknown: unknown}, nil
	}
	methods := s.service(serviceName).GetMethod()
	i := slices.IndexFunc(methods, func(m *descriptorpb.MethodDescriptorProto) bool { return m.GetName() == name })
	if i < 0 {
		return method{}, errNoMethod(s, serviceName, name)
	}
	if methods[i].GetClientStreaming() {
		return method{}, fmt.Errorf("%s/%s takes a stream of requests, and lagwhy makes unary and server-streaming calls: use --load-command with your own client", serviceName, name)
	}
	input, err := s.message(serviceName, methods[i].GetInputType())
	return method{schema: s, input: input, streams: methods[i].GetServerStreaming()}, err
}

// findSchema returns the schema that has a service, or else one that shows what there is instead.
// Where no types are to be had but calls can be made, unknown says why.
func (p *preparer) findSchema(target httpload.Target, service string) (s *schema, unknown, err error) {
	key := target.URL.Host + "/" + service
	if p.types.given != nil {
		return p.types.given, nil, nil
	} else if s, ok := p.types.found.Load(key); ok {
		return s.(*schema), nil, nil
	}
	s, services, err := reflectSchema(p.ctx, reflector{target: target, options: p.options, timeout: max(p.timeout, 5*time.Second)})
	var refused refusal
	switch {
	case err == nil && s.service(service) != nil:
		p.types.found.Store(key, s)
		return s, nil, nil
	case err == nil && !slices.Contains(services, service):
		for _, other := range services[:min(len(services), maxListed)] {
			s.service(other)
		}
		return s, nil, nil
	case err == nil:
		unknown = errors.New("its reflection does not describe " + service)
	case errors.Is(err, context.DeadlineExceeded):
		unknown = errors.New("it did not answer reflection in time")
	case !errors.As(err, &refused):
		return nil, nil, p.explain(target, err)
	case refused.status == "UNIMPLEMENTED":
		unknown = errors.New("it has no reflection")
	default:
		unknown = fmt.Errorf("it answers reflection with %w", refused)
	}
	if s := p.binarySchema(target.URL); s != nil {
		p.types.found.Store(key, s)
		return s, nil, nil
	}
	return nil, fmt.Errorf("cannot learn the types of %s, because %w: give --proto with its .proto file, a descriptor set, or the server's Go binary", target.URL.Host, unknown), nil
}

// binarySchema returns nil unless the program at the address can be read, and has services.
func (p *preparer) binarySchema(u *url.URL) *schema {
	if p.types.Binary == nil {
		return nil
	}
	s, err := readFiles("the program that listens there (if that is a proxy, give --proto)", []string{p.types.Binary(u)})
	if err != nil || len(s.services) == 0 {
		return nil
	}
	return s
}

// explain says why not even reflection could be asked.
func (p *preparer) explain(target httpload.Target, failure error) error {
	options := p.options
	options.Targets = []httpload.Target{target}
	if _, err := httpload.Prepare(p.ctx, options, p.timeout); err != nil {
		return err
	}
	advice := "check the port, and use grpcs:// if it expects TLS"
	if target.URL.Scheme == "grpcs" {
		advice = "check the port, and give --cert and --key if it wants a client certificate"
	}
	return fmt.Errorf("%s does not answer as a gRPC server (%s): %s", target.URL.Host, exchange.CauseOf(failure), advice)
}

// maxListed bounds the methods in one message.
const maxListed = 100

// errNoMethod lists the methods of a service, or of all if that is unknown too.
func errNoMethod(s *schema, service, name string) error {
	services := []string{service}
	if s.service(service) == nil {
		services = s.serviceNames()
	}
	var lines []string
	for _, service := range services {
		for _, m := range s.service(service).Method {
			if !m.GetClientStreaming() {
				lines = append(lines, service+"/"+m.GetName())
			}
		}
	}
	problem := fmt.Sprintf("there is no method %s in %s", strings.TrimSuffix(service+"/"+name, "/"), s.from)
	if service == "" {
		problem = "the URL needs a method"
	}
	if len(lines) == 0 {
		return fmt.Errorf("%s, and no other can be called: give --proto with the file that defines the service", problem)
	}
	if more := len(lines) - maxListed; more > 0 {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("%s. End the URL with one of these:\n  %s", problem, strings.Join(lines, "\n  "))
}

// isEmpty reports whether JSON is the empty message, whose encoding needs no type.
func isEmpty(body []byte) bool {
	return len(bytes.TrimSpace(body)) == 0 || string(bytes.Join(bytes.Fields(body), nil)) == "{}"
}
