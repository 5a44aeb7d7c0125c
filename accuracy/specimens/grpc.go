package main

import (
	"context"
	"log"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func grpcServer(healthy bool) http.HandlerFunc {
	startGRPC(newGRPCServer(healthy))
	return nil
}

func grpcStreamWorkers(healthy bool) http.HandlerFunc {
	startGRPC(newGRPCServer(healthy, grpc.NumStreamWorkers(32)))
	return nil
}

func startGRPC(server *grpc.Server) {
	listener := listen()
	go func() { log.Fatal(server.Serve(listener)) }()
	startChild("grpc-client " + listener.Addr().String())
}

// grpcBehindHTTP has net/http carry the calls. Each passes through two servers, and is still one request.
func grpcBehindHTTP(healthy bool) http.HandlerFunc {
	front, listener := &http.Server{Handler: newGRPCServer(healthy), Protocols: new(http.Protocols)}, listen()
	front.Protocols.SetUnencryptedHTTP2(true)
	go func() { log.Fatal(front.Serve(listener)) }()
	startChild("grpc-client " + listener.Addr().String())
	return nil
}

func newGRPCServer(healthy bool, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(options...)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "shop.Prices",
		HandlerType: (*any)(nil),
		Methods:     []grpc.MethodDesc{{MethodName: "Quote", Handler: _Prices_Quote_Handler}},
	}, newQuoter(healthy))
	return server
}

// _Prices_Quote_Handler has the name and the shape that protoc would give it.
func _Prices_Quote_Handler(server any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	item := new(wrapperspb.StringValue)
	if err := decode(item); err != nil {
		return nil, err
	}
	return server.(*quoter).Quote(ctx, item)
}

func (q *quoter) Quote(context.Context, *wrapperspb.StringValue) (*wrapperspb.BoolValue, error) {
	return wrapperspb.Bool(q.quote()), nil
}

func callGRPC(address string) {
	conn := must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	atRate(serverRate, func() {
		must(0, conn.Invoke(context.Background(), "/shop.Prices/Quote", wrapperspb.String("widget"), new(wrapperspb.BoolValue)))
	})
}
