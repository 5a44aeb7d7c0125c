package httpload

import (
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// GRPCPrefix is the size of what precedes a gRPC message: a flag for compression, and its length.
const GRPCPrefix = 5

// A grpcReply follows the messages of a gRPC reply, and keeps none of them.
type grpcReply struct {
	code     int
	hasCode  bool
	messages int64
	first    time.Duration // when the first was whole
	prefix   int           // how much of the present message's has come
	left     uint32        // of the message
}

func (r *grpcReply) setCode(text string) {
	code, err := strconv.Atoi(text)
	r.code, r.hasCode = code, err == nil
}

func (r *grpcReply) feed(data []byte, timed bool) {
	for len(data) > 0 {
		if r.prefix < GRPCPrefix {
			// The flag is shifted out again by the four bytes that follow it.
			r.left, r.prefix, data = r.left<<8|uint32(data[0]), r.prefix+1, data[1:]
		} else {
			n := min(r.left, uint32(len(data)))
			r.left, data = r.left-n, data[n:]
		}
		if r.prefix == GRPCPrefix && r.left == 0 {
			if r.prefix, r.messages = 0, r.messages+1; timed && r.messages == 1 {
				r.first = exchange.Now()
			}
		}
	}
}

// grpcOutcome says how a call ended whose stream has.
func grpcOutcome(k *call) loadresult.Outcome {
	s, r := &k.stream, &k.stream.grpc
	outcome := loadresult.Outcome{Bytes: s.bodyBytes}
	switch {
	case !r.hasCode && s.status != 200: // from a proxy, or a server that is not gRPC's
		outcome.Status = loadresult.Status{Name: "HTTP " + strconv.Itoa(s.status), Bad: true}
	case !r.hasCode:
		outcome.Failure = loadresult.Malformed
	case r.code == 0 && r.prefix > 0:
		outcome.Failure = loadresult.CutShort
	default:
		outcome.Status = loadresult.GRPCStatus(r.code)
	}
	return outcome
}
