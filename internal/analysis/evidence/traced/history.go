package traced

import "time"

// An episode is a stretch of a goroutine's recent past in which it was not simply running.
type episode struct {
	from, to int64
	cause    *Cause
}

const (
	// shortestEpisode keeps the history for what could explain a noticeable wait.
	shortestEpisode = 10 * time.Microsecond
	maxEpisodes     = 32
)

func (g *goroutine) remember(e episode) {
	if len(g.history) == maxEpisodes {
		g.history = append(g.history[:0], g.history[maxEpisodes/2:]...)
		g.forgotAt = g.history[0].from
	}
	g.history = append(g.history, e)
}

// A share is how much of an interval went to one cause.
type share struct {
	cause *Cause
	time  int64
}

// An account splits an interval among its few largest causes.
type account struct {
	shares [6]share
	n      int
}

func (acc *account) add(cause *Cause, t int64) {
	smallest := 0
	for i := range acc.n {
		if acc.shares[i].cause == cause {
			acc.shares[i].time += t
			return
		}
		if acc.shares[i].time < acc.shares[smallest].time {
			smallest = i
		}
	}
	if acc.n < len(acc.shares) {
		acc.shares[acc.n] = share{cause, t}
		acc.n++
		return
	}
	if t > acc.shares[smallest].time {
		acc.shares[smallest].cause = cause
	}
	acc.shares[smallest].time += t
}

// largest returns the cause with the most time, or nil for an empty account.
func (acc *account) largest() *Cause {
	var best share
	for _, s := range acc.shares[:acc.n] {
		if s.time > best.time {
			best = s
		}
	}
	return best.cause
}

// recall says what g did between from and to. The shares add up to the whole
// interval: what g has forgotten is taken to be like what it remembers.
func (a *analysis) recall(g *goroutine, from, to int64) account {
	var acc account
	remembered := max(from, g.forgotAt)
	if remembered >= to {
		remembered, to, from = g.forgotAt, a.now, a.now-(to-from)
	}
	running := to - remembered
	for i := len(g.history) - 1; i >= 0 && g.history[i].to > remembered; i-- {
		e := g.history[i]
		if overlap := min(e.to, to) - max(e.from, remembered); overlap > 0 {
			acc.add(e.cause, overlap)
			running -= overlap
		}
	}
	if running > 0 {
		in := a.nowhere
		if g.seenIn != nil && g.seenAt >= from {
			in = g.seenIn
		}
		acc.add(a.plain(Running, in), running)
	}
	if remembered != from && to > remembered {
		scale := float64(to-from) / float64(to-remembered)
		for i := range acc.n {
			acc.shares[i].time = int64(float64(acc.shares[i].time) * scale)
		}
	}
	return acc
}
