// Package rpc calls the other services over gRPC.
package rpc

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const prefix = "/upstream.Travel/"

// A Client is safe for concurrent use.
type Client struct{ conn *grpc.ClientConn }

// New returns a client whose calls have a deadline.
func New() *Client {
	return &Client{service.Must(grpc.NewClient("passthrough:///"+app.Backend(backends.GRPCVariable),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUnaryInterceptor(withDeadline)))}
}

func withDeadline(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return invoke(ctx, method, request, reply, conn, options...)
}

// Call returns the values of keys, in one call.
func (c *Client) Call(ctx context.Context, method string, keys ...string) ([]string, error) {
	reply := new(wrapperspb.StringValue)
	err := c.conn.Invoke(ctx, prefix+method, wrapperspb.String(strings.Join(keys, " ")), reply)
	return strings.Fields(reply.Value), err
}

// Open starts a call whose reply is a stream of *wrapperspb.StringValue.
func (c *Client) Open(ctx context.Context, method, key string) (grpc.ClientStream, error) {
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, prefix+method)
	if err != nil {
		return nil, err
	}
	if err := stream.SendMsg(wrapperspb.String(key)); err != nil {
		return nil, err
	}
	return stream, stream.CloseSend()
}
