package backends

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lagwhy/lagwhy/accuracy/internal/tally"
)

// An endpoint answers a list of keys with a value for each.
type endpoint struct {
	ms     []int // how long it takes; calls take these in turn
	list   int   // if not 0, it answers with so many values, whatever was asked
	refuse int64 // if not 0, it refuses one call in so many, at once
	calls  atomic.Int64
}

func takes(ms ...int) *endpoint { return &endpoint{ms: ms} }

var httpEndpoints = map[string]*endpoint{
	"/sessions":           takes(2),
	"/flights":            {ms: []int{6, 7, 5}, list: 15},
	"/seats":              takes(3, 4, 3, 5, 4),
	"/suppliers/rail":     takes(18, 22, 20),
	"/suppliers/coach":    takes(30, 35, 33),
	"/suppliers/air":      takes(150, 170, 160),
	"/suppliers/air/kept": takes(24, 28, 26),
	"/suppliers/ferry":    takes(12, 15, 13),
	"/fares":              takes(44, 46, 45),
	"/tax":                takes(3, 6, 2, 11, 4, 2, 24, 5, 3, 8, 2, 95, 4, 7, 3, 15, 2, 5, 45, 3, 6, 2, 9, 4, 190),
	"/tax/table":          takes(3, 5, 2, 4),
	"/bookings":           {ms: []int{14, 16, 15}, refuse: 12},
	"/places":             takes(14, 16, 15),
	"/weather":            takes(50, 58, 54),
	"/offers":             takes(20, 26, 22, 30, 24, 21, 27),
	"/profiles":           takes(5, 4, 140, 5, 6, 5, 135, 4, 5, 145),
	"/profiles/brief":     takes(5, 4, 6),
	"/statistics":         takes(12, 14),
	"/drivers":            takes(19, 21, 20),
	"/traffic":            takes(14, 16, 15),
	"/parcels":            takes(14, 16, 15),
	"/mail":               takes(9, 11, 10),
}

var grpcEndpoints = map[string]*endpoint{
	"FindHotels": {ms: []int{5, 6}, list: 20},
	"GetRates":   takes(2, 2, 3),
	"GetVehicle": takes(24, 26, 25),
}

var errRefused = errors.New("busy: try again")

func (e *endpoint) answer(keys []string) (values []string, _ error) {
	call := e.calls.Add(1)
	if e.refuse > 0 && call%e.refuse == 0 {
		return nil, errRefused
	}
	time.Sleep(time.Duration(e.ms[call%int64(len(e.ms))]) * time.Millisecond)
	if e.list > 0 {
		keys = make([]string, e.list)
	}
	for i, key := range keys {
		values = append(values, fmt.Sprint(key, "v", i))
	}
	return values, nil
}

func (s *Set) startUpstream(context.Context) (err error) {
	if s.http, err = s.listen(func(l net.Listener) error { return http.Serve(l, httpRoutes()) }); err != nil {
		return err
	}
	if s.grpc, err = s.listen(grpcServer().Serve); err != nil {
		return err
	}
	s.tally, err = s.listen(perConn(tally.Serve))
	return err
}

func httpRoutes() http.Handler {
	routes := http.NewServeMux()
	handle := func(path string, answer func(keys []string) ([]string, error)) {
		routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			values, err := answer(r.URL.Query()["key"])
			if err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			_ = json.NewEncoder(w).Encode(values) // an error means that the client has left
		})
	}
	for path, e := range httpEndpoints {
		handle(path, e.answer)
	}

	// A job takes 55 ms, and is named by the time at which it will be done.
	left := func(keys []string) time.Duration {
		done, _ := strconv.ParseInt(strings.Join(keys, ""), 10, 64)
		return time.Until(time.UnixMicro(done))
	}
	handle("/tickets/issue", func([]string) ([]string, error) {
		return []string{fmt.Sprint(time.Now().Add(55 * time.Millisecond).UnixMicro())}, nil
	})
	handle("/tickets/status", func(keys []string) ([]string, error) {
		if left(keys) > 0 {
			return []string{"pending"}, nil
		}
		return []string{"issued"}, nil
	})
	handle("/tickets/wait", func(keys []string) ([]string, error) {
		time.Sleep(left(keys))
		return []string{"issued"}, nil
	})
	return routes
}

// grpcServer serves upstream.Travel. Each message is a list of words.
func grpcServer() *grpc.Server {
	description := &grpc.ServiceDesc{
		ServiceName: "upstream.Travel",
		Streams:     []grpc.StreamDesc{{StreamName: "ListDepartures", Handler: listDepartures, ServerStreams: true}},
	}
	for name, e := range grpcEndpoints {
		description.Methods = append(description.Methods, grpc.MethodDesc{MethodName: name, Handler: e.serveGRPC})
	}
	server := grpc.NewServer()
	server.RegisterService(description, nil)
	return server
}

func (e *endpoint) serveGRPC(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
	keys := new(wrapperspb.StringValue)
	if err := decode(keys); err != nil {
		return nil, err
	}
	values, err := e.answer(strings.Fields(keys.Value))
	return wrapperspb.String(strings.Join(values, " ")), err
}

// listDepartures answers one call with 30 messages, a millisecond apart.
func listDepartures(_ any, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(new(wrapperspb.StringValue)); err != nil {
		return err
	}
	for i := range 30 {
		time.Sleep(time.Millisecond)
		if err := stream.SendMsg(wrapperspb.String(fmt.Sprint("departure", i))); err != nil {
			return err
		}
	}
	return nil
}
