package terminal

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// Progress tells the user what is going on, on standard error. It is safe for
// concurrent use, and a nil *Progress prints nothing.
type Progress struct {
	mu     sync.Mutex
	out    io.Writer
	screen Screen
	drawn  bool
	said   time.Time // when a line that stays was last printed
}

// longestSilence is how long a log goes without a sign of life.
const longestSilence = 15 * time.Second

// NewProgress returns a Progress that writes to out.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, screen: Detect(out), said: time.Now()}
}

// Step prints a line that stays.
func (p *Progress) Step(format string, args ...any) {
	p.redraw(func() { p.say(fmt.Sprintf(format, args...)) })
}

func (p *Progress) say(line string) {
	fmt.Fprintln(p.out, p.screen.Paint(Dim, line))
	p.said = time.Now()
}

// Status replaces the live line. Off a terminal it is printed only after a long silence, to keep logs short.
func (p *Progress) Status(format string, args ...any) {
	p.redraw(func() {
		if p.screen.Interactive {
			fmt.Fprint(p.out, p.screen.Paint(Plain, Truncate(fmt.Sprintf(format, args...), p.screen.Width-1)))
			p.drawn = true
		} else if time.Since(p.said) >= longestSilence {
			p.say(fmt.Sprintf(format, args...))
		}
	})
}

// While shows what is being done, and for how long, as the status until done is called.
func (p *Progress) While(doing string) (done func()) {
	p.Status("%s", doing)
	began, stop := time.Now(), make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		defer p.Clear()
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				p.Status("%s: %.0f s", doing, time.Since(began).Seconds())
			case <-stop:
				return
			}
		}
	})
	return func() {
		close(stop)
		showing.Wait()
	}
}

// Clear removes the live line.
func (p *Progress) Clear() { p.redraw(func() {}) }

func (p *Progress) redraw(draw func()) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.drawn = false
	}
	draw()
}
