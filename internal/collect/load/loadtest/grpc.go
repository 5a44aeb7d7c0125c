package loadtest

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

// BuildGRPC builds the server for GRPC into a folder, and returns its path.
func BuildGRPC(dir string) (string, error) {
	binary := filepath.Join(dir, "grpcserver")
	build := exec.Command("go", "build", "-ldflags=-s", "-o", binary, ".")
	build.Dir = filepath.Join(testenv.Root(), "internal", "collect", "load", "loadtest", "testdata", "grpcserver")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building grpcserver: %w\n%s", err, output)
	}
	return binary, nil
}

// GRPC starts grpc-go with grpc.testing.TestService. Its certificate is in
// dir/cert.pem, and each UnaryCall goes to dir/calls.log. Its source lists the flags.
func GRPC(binary, dir string, flags ...string) (*Server, error) {
	certificate, err := selfSigned()
	if err != nil {
		return nil, err
	}
	return start(binary, dir, func(s *Server) setup {
		return setup{args: append([]string{"-listen", s.Address, "-tls", s.TLSAddress}, flags...), files: map[string]string{"cert.pem": certificate}}
	})
}

// Etcd starts a cluster of one etcd. Its address serves gRPC, /metrics and pprof.
func Etcd(dir string) (*Server, error) {
	return start("etcd", dir, func(s *Server) setup {
		clients, peers := "http://"+s.Address, "http://"+s.TLSAddress
		return setup{
			args: []string{
				"--data-dir", "data", "--enable-pprof", "--election-timeout", "200", "--heartbeat-interval", "20",
				"--listen-client-urls", clients, "--advertise-client-urls", clients,
				"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers,
			},
			ready: func() bool {
				response, err := (&http.Client{Timeout: time.Second}).Get(clients + "/health")
				return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
			},
		}
	})
}
