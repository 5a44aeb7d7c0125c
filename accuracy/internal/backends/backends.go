// Package backends starts what the apps call: PostgreSQL, Redis, and the
// company's other services over HTTP, gRPC and a protocol of their own. All
// listen on loopback, and none is in an app's process.
package backends

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"slices"
	"time"
)

// The apps find the backends in these variables. The first two hold URLs, and the rest addresses.
const (
	PostgresVariable = "ACCURACY_POSTGRES"
	RedisVariable    = "ACCURACY_REDIS"
	HTTPVariable     = "ACCURACY_HTTP"
	GRPCVariable     = "ACCURACY_GRPC"
	TallyVariable    = "ACCURACY_TALLY"
)

// A Set is the running backends. Stop removes them, and their files.
type Set struct {
	password          string
	postgres, redis   route
	http, grpc, tally string
	cleanups          []func()
}

// A route is a server's own address, and one that is about a millisecond further away.
type route struct{ near, far string }

// Start returns once every backend answers and has its data.
func Start(ctx context.Context) (*Set, error) {
	s := &Set{password: rand.Text()}
	for _, start := range []func(context.Context) error{s.startPostgres, s.startRedis, s.startUpstream} {
		if err := start(ctx); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// Stop ends every backend.
func (s *Set) Stop() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

// Env returns an app's variables. With far, its databases are as if on another host.
func (s *Set) Env(far bool) []string {
	postgres, redis := s.postgres.near, s.redis.near
	if far {
		postgres, redis = s.postgres.far, s.redis.far
	}
	return []string{
		PostgresVariable + "=" + s.postgresURL(postgres),
		RedisVariable + "=redis://:" + s.password + "@" + redis,
		HTTPVariable + "=" + s.http,
		GRPCVariable + "=" + s.grpc,
		TallyVariable + "=" + s.tally,
	}
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// listen runs serve on a new listener, which Stop closes, and returns its address.
func (s *Set) listen(serve func(net.Listener) error) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.cleanups = append(s.cleanups, func() { listener.Close() })
	go func() { _ = serve(listener) }() // it ends when the listener closes
	return listener.Addr().String(), nil
}

func perConn(serve func(net.Conn)) func(net.Listener) error {
	return func(listener net.Listener) error {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return err
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}
}

// newRoute picks a server's address, and starts the relay that stands for the network before it.
func (s *Set) newRoute() (r route, err error) {
	if r.near, err = FreeAddress(); err != nil {
		return r, err
	}
	near := r.near
	r.far, err = s.listen(perConn(func(client net.Conn) {
		server, err := net.Dial("tcp", near)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			_, _ = io.Copy(client, server)
			client.Close()
		}()
		_, _ = io.Copy(delayed{server}, client)
	}))
	return r, err
}

type delayed struct{ to io.Writer }

func (d delayed) Write(p []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return d.to.Write(p)
}
