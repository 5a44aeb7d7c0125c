package socket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// ErrRefused is wrapped by the error for an address where nothing listens.
var ErrRefused = errors.New("connection refused")

// Resolve picks the one address of host that will take the load, preferring
// IPv4. For TCP that is the first which accepts a connection, and the caller
// closes that connection. It is nil if the server is too slow to accept one:
// that is for the load to count.
func Resolve(ctx context.Context, host string, port uint16, udp bool, timeout time.Duration) (Address, net.Conn, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return Address{}, nil, fmt.Errorf("cannot find the host %s: check the URL (%w)", host, err)
	}
	var four, six []Address
	for _, ip := range ips {
		if address := (Address{netip.AddrPortFrom(ip.Unmap(), port), udp}); address.Addr().Is4() {
			four = append(four, address)
		} else {
			six = append(six, address)
		}
	}
	addresses := append(four, six...)
	if udp {
		return addresses[0], nil, nil
	}
	var first error
	var slow []Address
	for _, address := range addresses {
		conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address.String())
		if err == nil {
			return address, conn, nil
		}
		if cause := exchange.CauseOf(err); cause == loadresult.Timeout || cause == loadresult.Reset {
			slow = append(slow, address)
		} else if first == nil {
			first = err
		}
	}
	if len(slow) > 0 {
		return slow[0], nil, nil
	}
	if exchange.CauseOf(first) == loadresult.Refused {
		first = ErrRefused
	}
	return Address{}, nil, fmt.Errorf("cannot connect to %s: %w: check that the service is running, and the URL's port",
		net.JoinHostPort(host, fmt.Sprint(port)), first)
}
