package profile

import (
	"encoding/json"
	"strings"
)

// notes are what a text format told, and pprof's has no field for. They go in a comment.
type notes struct {
	Form       Form               `json:"form,omitempty"`
	Warnings   []string           `json:"warnings,omitempty"`
	MemStats   map[string]float64 `json:"memstats,omitempty"`
	Cumulative map[string]int64   `json:"cumulative,omitempty"`
}

const notesStart = "lagwhy "

func (p *Profile) readNotes(comments []string) {
	for _, comment := range comments {
		var n notes
		if text, ok := strings.CutPrefix(comment, notesStart); ok && json.Unmarshal([]byte(text), &n) == nil {
			p.Form, p.Warnings, p.MemStats, p.Cumulative = n.Form, n.Warnings, n.MemStats, n.Cumulative
		}
	}
}

// comments returns what readNotes reads.
func (p *Profile) comments() []string {
	text, err := json.Marshal(notes{p.Form, p.Warnings, p.MemStats, p.Cumulative})
	if err != nil || string(text) == "{}" {
		return nil
	}
	return []string{notesStart + string(text)}
}
