package terminal

import (
	"fmt"
	"io"
	"sync"
)

// Progress tells the user what is going on, on standard error. It is safe for
// concurrent use, and a nil *Progress prints nothing.
type Progress struct {
	mu     sync.Mutex
	out    io.Writer
	screen Screen
	drawn  bool
}

// NewProgress returns a Progress that writes to out.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, screen: Detect(out)}
}

// Step prints a line that stays.
func (p *Progress) Step(format string, args ...any) {
	p.redraw(func() { fmt.Fprintln(p.out, p.screen.Paint(Dim, fmt.Sprintf(format, args...))) })
}

// Status replaces the live line. Off a terminal it prints nothing, to keep logs short.
func (p *Progress) Status(format string, args ...any) {
	p.redraw(func() {
		if p.screen.Interactive {
			fmt.Fprint(p.out, p.screen.Paint(Plain, Truncate(fmt.Sprintf(format, args...), p.screen.Width-1)))
			p.drawn = true
		}
	})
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
