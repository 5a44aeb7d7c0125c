// Status reports a dependency's health from the first message of a gRPC stream.
// The release that old.mod selects keeps a goroutine for each open stream.
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/lagwhy/lagwhy/accuracy/internal/sidecar"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

func currentStatus(ctx context.Context, client healthpb.HealthClient) (*healthpb.HealthCheckResponse, error) {
	stream, err := client.Watch(ctx, &healthpb.HealthCheckRequest{})
	if err != nil {
		return nil, err
	}
	return stream.Recv()
}

func main() {
	dependency := service.Child("dependency", "", func(listener net.Listener, _ string) {
		server := grpc.NewServer()
		healthpb.RegisterHealthServer(server, health.NewServer())
		service.Check(server.Serve(listener))
	})
	client := healthpb.NewHealthClient(sidecar.Dial(dependency))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		ctx := context.Background()
		if service.Fixed() {
			ctx = r.Context()
		}
		if reply, err := currentStatus(ctx, client); !service.Failed(w, err) {
			fmt.Fprintln(w, reply.Status)
		}
	})
}
