package loadresult

import "time"

// maxPoints bounds a series, so that memory does not grow with the length of a run.
const maxPoints = 300

// A Series follows a run over time. Its step is a second, doubled as often as
// is needed to keep to 300 points.
type Series struct {
	Step   time.Duration `json:"step_ns"`
	Points []Point       `json:"points"`
}

// A Point is one step of a series.
type Point struct {
	Requests int64     `json:"requests"` // that were due in it
	Errors   int64     `json:"errors,omitempty"`
	Latency  Histogram `json:"latency,omitzero"` // of those requests, to two digits
	Replies  int64     `json:"replies"`          // that arrived in it
}

// at returns the point for a time since the start. It is valid until the next call.
func (s *Series) at(offset time.Duration) *Point {
	offset, s.Step = max(offset, 0), max(s.Step, time.Second)
	for offset/s.Step >= maxPoints {
		s.coarsen()
	}
	i := int(offset / s.Step)
	for len(s.Points) <= i {
		s.Points = append(s.Points, Point{Latency: Histogram{digits: seriesDigits}})
	}
	return &s.Points[i]
}

func (s *Series) coarsen() {
	fine := *s
	*s = Series{Step: 2 * fine.Step}
	s.add(&fine, 0)
}

// add adds a series that started later by shift. Each point goes to the one that holds its middle.
func (s *Series) add(other *Series, shift time.Duration) {
	s.Step = max(s.Step, time.Second)
	for s.Step < other.Step {
		s.coarsen()
	}
	for i := range other.Points {
		from, to := &other.Points[i], s.at(shift+time.Duration(i)*other.Step+other.Step/2)
		to.Requests += from.Requests
		to.Errors += from.Errors
		to.Replies += from.Replies
		to.Latency.Add(&from.Latency)
	}
}

// trim drops the points after the window in which nothing was due.
func (s *Series) trim(window time.Duration) {
	for n := len(s.Points); n > 0 && s.Points[n-1].Requests == 0 && time.Duration(n-1)*s.Step >= window; n-- {
		s.Points = s.Points[:n-1]
	}
}
