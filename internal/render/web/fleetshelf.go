package web

import (
	"context"
	"slices"
	"sync"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// mostOpen is enough to set an instance beside a peer in two tabs. Any other tab works too, by reading its capture again.
const mostOpen = 2

// A Diagnoser returns the report of a capture, and the evidence that it was made from.
type Diagnoser func(context.Context, *capture.Capture) (*report.Report, *evidence.Evidence, error)

// A shelf keeps the evidence of the instances that were last asked about, so that memory does not follow a fleet's size.
type shelf struct {
	ctx      context.Context
	diagnose Diagnoser
	binary   string

	mu   sync.Mutex      // held while a capture is read, so that many tabs take turns
	open []*openInstance // the last to be asked about is last
}

type openInstance struct {
	*Explorer
	cancel    context.CancelFunc
	borrowers sync.WaitGroup
}

func newShelf(ctx context.Context, diagnose Diagnoser, binary string) *shelf {
	s := &shelf{ctx: ctx, diagnose: diagnose, binary: binary}
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.keepAtMost(0)
	})
	return s
}

// borrow returns an instance's page, which stays open until release is called. It reads nothing for a request that has ended.
func (s *shelf) borrow(request context.Context, in report.FleetInstance) (e *Explorer, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := request.Err(); err != nil {
		return nil, nil, err
	}
	var found *openInstance
	if i := slices.IndexFunc(s.open, func(o *openInstance) bool { return o.instance == in.Name }); i >= 0 {
		found = s.open[i]
		s.open = slices.Delete(s.open, i, i+1)
	} else {
		s.keepAtMost(mostOpen - 1)
		if found, err = s.read(request, in); err != nil {
			return nil, nil, err
		}
	}
	s.open = append(s.open, found)
	found.borrowers.Add(1)
	return found.Explorer, found.borrowers.Done, nil
}

func (s *shelf) read(request context.Context, in report.FleetInstance) (*openInstance, error) {
	c, err := capture.Open([]string{in.Capture}, nil)
	if err != nil {
		return nil, err
	}
	diagnosed, ev, err := s.diagnose(request, c)
	if err != nil {
		c.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	e := &Explorer{Run: NewRun(ctx, c, diagnosed, ev, s.binary), instance: in.Name}
	e.prepare()
	return &openInstance{Explorer: e, cancel: cancel}, nil
}

func (s *shelf) keepAtMost(n int) {
	for len(s.open) > n {
		oldest := s.open[0]
		oldest.borrowers.Wait()
		oldest.cancel()
		oldest.capture.Close()
		s.open = slices.Delete(s.open, 0, 1)
	}
}
