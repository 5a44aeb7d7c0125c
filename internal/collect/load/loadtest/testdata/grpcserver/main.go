// Grpcserver is grpc-go serving its own test service. It is a module of its
// own, so that lagwhy does not depend on grpc-go.
package main

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"
)

var (
	listen  = flag.String("listen", "", "the address without TLS")
	secure  = flag.String("tls", "", "the address with TLS, by cert.pem")
	reflect = flag.String("reflection", "v1", "v1, v1alpha or none")
	streams = flag.Uint("streams", 0, "the limit on a connection's streams")
	age     = flag.Duration("age", 0, "send GOAWAY on a connection this old")
	token   = flag.String("token", "", "the metadata that streaming calls need, reflection among them")
)

type service struct {
	pb.UnimplementedTestServiceServer
	mu  sync.Mutex
	log *os.File
}

func (*service) EmptyCall(context.Context, *pb.Empty) (*pb.Empty, error) { return new(pb.Empty), nil }

// UnaryCall logs its request to calls.log.
func (s *service) UnaryCall(ctx context.Context, request *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	body := request.GetPayload().GetBody()
	s.mu.Lock()
	fmt.Fprintf(s.log, "%s %d %.40s\n", metadata.ValueFromIncomingContext(ctx, "user"), len(body), body)
	s.mu.Unlock()
	reply := &pb.SimpleResponse{Payload: &pb.Payload{Body: make([]byte, request.ResponseSize)}}
	return reply, status.Error(codes.Code(request.GetResponseStatus().GetCode()), request.GetResponseStatus().GetMessage())
}

func (*service) StreamingOutputCall(request *pb.StreamingOutputCallRequest, stream pb.TestService_StreamingOutputCallServer) error {
	for _, wanted := range request.ResponseParameters {
		select {
		case <-time.After(time.Duration(wanted.IntervalUs) * time.Microsecond):
		case <-stream.Context().Done():
		}
		if err := stream.Send(&pb.StreamingOutputCallResponse{Payload: &pb.Payload{Body: make([]byte, wanted.Size)}}); err != nil {
			return err
		}
	}
	return status.Error(codes.Code(request.GetResponseStatus().GetCode()), "")
}

func checkToken(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if got := metadata.ValueFromIncomingContext(stream.Context(), "token"); *token != "" && (len(got) != 1 || got[0] != *token) {
		return status.Error(codes.Unauthenticated, "no token")
	}
	return handler(server, stream)
}

func (s *service) serve(address string, options ...grpc.ServerOption) {
	server := grpc.NewServer(append(options, grpc.MaxConcurrentStreams(uint32(*streams)), grpc.StreamInterceptor(checkToken),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: *age}))...)
	pb.RegisterTestServiceServer(server, s)
	switch *reflect {
	case "v1":
		reflection.RegisterV1(server)
	case "v1alpha":
		grpc_reflection_v1alpha.RegisterServerReflectionServer(server, reflection.NewServer(reflection.ServerOptions{Services: server}))
	}
	listener := must(net.Listen("tcp", address))
	go func() { log.Fatal(server.Serve(listener)) }()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	s := &service{log: must(os.Create("calls.log"))}
	s.serve(*listen)
	if *secure != "" {
		s.serve(*secure, grpc.Creds(credentials.NewServerTLSFromCert(new(must(tls.LoadX509KeyPair("cert.pem", "cert.pem"))))))
	}
	must(os.Create("grpcserver.pid"))
	<-ctx.Done()
}
