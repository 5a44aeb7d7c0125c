package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/miekg/dns"
	"github.com/valyala/fasthttp"
)

// Every kind of server has the fault of reloadUnderLock, and gets serverRate requests a second.
const serverRate = 60

// A quoter does one request's work, whatever carried the request.
type quoter struct {
	prices *priceList
	stock  string
}

func newQuoter(healthy bool) *quoter { return &quoter{newPriceList(healthy), startBackend(15)} }

func (q *quoter) quote() bool { return q.prices.lookUp() && fetch(pooledClient, q.stock) }

func fasthttpServer(healthy bool) http.HandlerFunc {
	q, listener := newQuoter(healthy), listen()
	loadURL = "http://" + listener.Addr().String() + "/work"
	go func() { log.Fatal(fasthttp.Serve(listener, q.serveFasthttp)) }()
	return nil
}

func (q *quoter) serveFasthttp(ctx *fasthttp.RequestCtx) {
	if !q.quote() {
		ctx.SetStatusCode(fasthttp.StatusBadGateway)
	}
}

func dnsOverUDP(healthy bool) http.HandlerFunc {
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	startDNS(&dns.Server{PacketConn: socket, Handler: newQuoter(healthy)}, socket.LocalAddr())
	return nil
}

func dnsOverTCP(healthy bool) http.HandlerFunc {
	listener := listen()
	startDNS(&dns.Server{Listener: listener, MaxTCPQueries: -1, Handler: newQuoter(healthy)}, listener.Addr())
	return nil
}

func startDNS(server *dns.Server, address net.Addr) {
	loadURL = "dns://" + address.String() + "/widget.example.com"
	go func() { log.Fatal(server.ActivateAndServe()) }()
}

func (q *quoter) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	code := dns.RcodeSuccess
	if !q.quote() {
		code = dns.RcodeServerFailure
	}
	_ = w.WriteMsg(new(dns.Msg).SetRcode(query, code)) // an error means that the client has left
}

// lineServer answers a line with a line, on a goroutine for each connection.
func lineServer(healthy bool) http.HandlerFunc {
	startChild("line-client " + servePerConn(listen(), newQuoter(healthy).serveLines))
	return nil
}

func (q *quoter) serveLines(conn net.Conn) {
	for commands := bufio.NewScanner(conn); commands.Scan(); {
		q.serveCommand(conn, commands.Text())
	}
}

func (q *quoter) serveCommand(conn net.Conn, command string) {
	fmt.Fprintln(conn, command, q.quote())
}

// callLines has 20 connections take turns, so each is idle between its commands.
func callLines(address string) {
	idle := make(chan *bufio.ReadWriter, 20)
	for range cap(idle) {
		conn := must(net.Dial("tcp", address))
		idle <- bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))
	}
	atRate(serverRate, func() {
		conn := <-idle
		fmt.Fprintln(conn, "QUOTE widget")
		must(0, conn.Flush())
		must(conn.ReadString('\n'))
		idle <- conn
	})
}

// queueWorkers serves no socket: 20 workers take jobs from a channel, and nothing marks where one begins.
func queueWorkers(healthy bool) http.HandlerFunc {
	q, jobs := newQuoter(healthy), make(chan int, 256)
	for range 20 {
		go q.consume(jobs)
	}
	go func() {
		for tick := range time.Tick(time.Second / serverRate) {
			jobs <- tick.Nanosecond()
		}
	}()
	return nil
}

var lastQuotes sync.Map

func (q *quoter) consume(jobs <-chan int) {
	for job := range jobs {
		q.serveJob(job)
	}
}

func (q *quoter) serveJob(job int) {
	lastQuotes.Store(job%16, q.quote())
}
