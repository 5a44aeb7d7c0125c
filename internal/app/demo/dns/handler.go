package dns

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/miekg/dns"
)

const (
	maxInProgress = 1000
	runawayLimit  = 50_000 // about 1 GB of stacks: a flood must not take the machine with it
	ednsSize      = 1232   // fits in one packet on nearly any path
)

type handler struct {
	faults     Faults
	zones      zones
	locations  *locations
	cache      cache
	chooser    chooser
	log        logger
	inProgress atomic.Int64
}

func newHandler(ctx context.Context, config Config) (*handler, error) {
	h := &handler{faults: config.Faults, log: logger{debug: config.Debug}, chooser: ownGenerator{}, cache: newClockCache()}
	if h.faults.Rand {
		h.chooser = newSharedGenerator()
	}
	if h.faults.Cache {
		h.cache = newListCache(ctx)
	}
	var err error
	if h.zones, err = readZones(config.Zones); err != nil {
		return nil, err
	}
	if h.locations, err = readLocations(config.Zones, config.Faults); err != nil {
		return nil, err
	}
	// Start with the cache as full as that of a server which has been up for a while.
	for _, zone := range h.zones {
		for name := range zone.records {
			h.cached(zone, question{name: name, qtype: dns.TypeA})
		}
	}
	return h, nil
}

// ServeDNS runs on a new goroutine for every UDP packet.
func (h *handler) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	// A client asks again when it gets no reply. A long queue would only answer it too late.
	defer h.inProgress.Add(-1)
	if n := h.inProgress.Add(1); n > runawayLimit || (n > maxInProgress && !h.faults.Backlog) {
		return
	}
	reply := h.reply(query, clientAddress(w, query))
	size := dns.MinMsgSize
	if options := query.IsEdns0(); options != nil {
		size = min(int(options.UDPSize()), ednsSize)
		reply.SetEdns0(ednsSize, false)
	}
	if _, udp := w.RemoteAddr().(*net.UDPAddr); udp {
		reply.Truncate(size)
	}
	if err := w.WriteMsg(reply); err != nil { // want socket-contention
		h.log.debugf("reply to %s: %v", w.RemoteAddr(), err)
	}
}

func (h *handler) reply(query *dns.Msg, client netip.Addr) *dns.Msg {
	reply := new(dns.Msg)
	if query.Opcode != dns.OpcodeQuery || len(query.Question) != 1 {
		return reply.SetRcode(query, dns.RcodeNotImplemented)
	}
	asked := query.Question[0]
	q := question{name: strings.ToLower(asked.Name), qtype: asked.Qtype, region: h.locations.region(client)}
	if h.faults.Log {
		h.log.query(query, client, q)
	} else {
		h.log.queryIfEnabled(query, client, q)
	}

	var zone *zone
	if h.faults.Reverse {
		zone = h.zones.findByReversing(q.name)
	} else {
		zone = h.zones.find(q.name)
	}
	if zone == nil || asked.Qclass != dns.ClassINET {
		return reply.SetRcode(query, dns.RcodeRefused)
	}

	answer := h.cached(zone, q)
	reply.SetRcode(query, answer.rcode)
	reply.Authoritative = true
	reply.Answer, reply.Ns = answer.records, answer.authority
	if len(answer.choices) > 0 {
		// Seeded by the query's ID, so that a query which is sent again gets the same address.
		chosen := pick(answer.choices, h.chooser.fraction(query.Id))
		reply.Answer = append(answer.records[:len(answer.records):len(answer.records)], chosen)
	}
	return reply
}

func (h *handler) cached(zone *zone, q question) *answer {
	answer := h.cache.get(q)
	if answer == nil {
		answer = zone.resolve(q)
		h.cache.put(q, answer)
	}
	return answer
}

// clientAddress prefers the subnet that a resolver passes on to the resolver's own address.
func clientAddress(w dns.ResponseWriter, query *dns.Msg) netip.Addr {
	if options := query.IsEdns0(); options != nil {
		for _, option := range options.Option {
			if subnet, ok := option.(*dns.EDNS0_SUBNET); ok && subnet.SourceNetmask > 0 {
				addr, _ := netip.AddrFromSlice(subnet.Address)
				return addr.Unmap()
			}
		}
	}
	return w.RemoteAddr().(interface{ AddrPort() netip.AddrPort }).AddrPort().Addr().Unmap()
}
