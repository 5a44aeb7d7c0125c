package dnsload

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/miekg/dns"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/collect/load/socket"
)

// defaultSockets is enough source ports to reach every listener of most SO_REUSEPORT servers.
const defaultSockets = 16

// Prepare finds the server and packs the queries. It sends none.
func Prepare(ctx context.Context, options Options, timeout time.Duration) (exchange.Service, error) {
	service := exchange.Service{Protocol: "DNS over UDP", Connections: defaultSockets}
	if options.TCP {
		service.Protocol = "DNS over TCP"
	}
	// Figures are kept for each type of record: there may be millions of names.
	server := "dns://" + net.JoinHostPort(options.Host, strconv.Itoa(int(options.Port)))
	names := map[uint16]string{}
	var packets [][]byte
	for _, query := range options.Queries {
		packet, err := query.pack(&options)
		if err != nil {
			return service, err
		}
		if names[query.Type] == "" {
			names[query.Type] = fmt.Sprintf("%s %s", dns.Type(query.Type), server)
		}
		packets, service.Targets = append(packets, packet), append(service.Targets, names[query.Type])
	}
	if len(packets) == 1 {
		service.Targets[0] += "/" + options.Queries[0].Name
	}
	address, conn, err := socket.Resolve(ctx, options.Host, options.Port, !options.TCP, timeout)
	if conn != nil {
		_ = conn.Close()
	}
	service.NewClient = func(limits exchange.Limits, sink exchange.Sink) (exchange.Client, error) {
		return newClient(&options, address, packets, limits.Connections, sink)
	}
	return service, err
}
