// Directory is a healthy gRPC server whose stream workers mostly sit idle.
package main

import (
	"context"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/sidecar"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func main() {
	records := backend.Start() + "/?ms=20"
	sidecar.Run(func(_ context.Context, name *wrapperspb.StringValue) (*wrapperspb.StringValue, error) {
		return name, backend.Call(records)
	}, grpc.NumStreamWorkers(64))
}
