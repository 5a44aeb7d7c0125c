package watch

import (
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A ring is the latest generations of one streamed trace.
type ring struct {
	header []byte
	asked  time.Time // when the trace was
	keep   time.Duration
	room   int64 // bytes

	chunks []exectrace.Chunk
	size   int64
	// When the trace's clock began, on this machine's clock, is between these two.
	earliest, latest time.Time
	short            bool // the oldest generation went for lack of room
	full             bool // a newer one was refused, to keep the start of an incident
}

// add appends a generation. While held for an incident, the ring gives up none.
func (r *ring) add(chunk exectrace.Chunk, arrived time.Time, held bool) {
	if r.latest.IsZero() {
		r.earliest = r.asked.Add(-time.Duration(chunk.Start))
	}
	if zero := arrived.Add(-time.Duration(chunk.End)); r.latest.IsZero() || zero.Before(r.latest) {
		r.latest = zero
	}
	if held && (r.full || r.size+chunk.Size > r.room) {
		r.full = true
		return
	}
	if r.full { // it has missed generations
		r.chunks, r.size, r.full = nil, 0, false
	}
	r.chunks, r.size = append(r.chunks, chunk), r.size+chunk.Size
	// Half of the room is left for the stall itself.
	for !held && len(r.chunks) > 1 {
		old := time.Duration(chunk.End-r.chunks[0].End) > r.keep+time.Duration(chunk.End-chunk.Start)
		if !old && r.size <= r.room/2 {
			break
		}
		r.size, r.short = r.size-r.chunks[0].Size, !old
		r.chunks = slices.Delete(r.chunks, 0, 1)
	}
}

// wall takes a trace to have begun when it was asked for, unless the arrivals show that the target was stalled then.
func (r *ring) wall(t int64) time.Time {
	return later(r.earliest, r.latest.Add(-traceLag)).Add(time.Duration(t))
}

func (r *ring) start() time.Time { return r.wall(r.chunks[0].Start) }
func (r *ring) end() time.Time   { return r.wall(r.chunks[len(r.chunks)-1].End) }

// trace returns the ring's pieces as they stand. They stay valid as the ring moves on.
func (r *ring) trace() [][]byte {
	pieces := [][]byte{r.header}
	for _, chunk := range r.chunks {
		pieces = append(pieces, chunk.Data)
	}
	return pieces
}
