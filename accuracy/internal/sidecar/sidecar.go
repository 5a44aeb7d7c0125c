// Package sidecar puts an HTTP front, in a process of its own, before a gRPC
// server. The service itself sees only gRPC, and an HTTP load tool can drive it.
package sidecar

import (
	"context"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A Method is the one unary call that a service offers.
type Method func(context.Context, *wrapperspb.StringValue) (*wrapperspb.StringValue, error)

// Run serves method over gRPC and never returns. On -addr, the front turns
// /work into a call and passes everything else to the service's pprof port.
func Run(method Method, options ...grpc.ServerOption) {
	calls, debug := service.ListenAnywhere(), service.ListenAnywhere()
	service.Child("sidecar", calls.Addr().String()+" "+debug.Addr().String(), front)
	go func() { log.Fatal(http.Serve(debug, nil)) }()

	server := grpc.NewServer(options...)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "accuracy.Service",
		Methods:     []grpc.MethodDesc{{MethodName: "Work", Handler: method.handle}},
	}, nil)
	log.Fatal(server.Serve(calls))
}

func (m Method) handle(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	request := new(wrapperspb.StringValue)
	if err := decode(request); err != nil {
		return nil, err
	}
	return m(ctx, request)
}

// Dial returns a plain-text connection to a gRPC server on loopback.
func Dial(address string) *grpc.ClientConn {
	return service.Must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials())))
}

func front(_ net.Listener, addresses string) {
	calls, debug, _ := strings.Cut(addresses, " ")
	conn := Dial(calls)
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: debug}))
	routes.HandleFunc("/work", func(w http.ResponseWriter, r *http.Request) {
		var reply wrapperspb.StringValue
		service.Failed(w, conn.Invoke(r.Context(), "/accuracy.Service/Work", wrapperspb.String("alice"), &reply))
	})
	log.Fatal(http.Serve(service.Listen(), routes))
}
