package profileview

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/lagwhy/lagwhy/internal/read/profile"
	"github.com/lagwhy/lagwhy/internal/source"
	"github.com/lagwhy/lagwhy/internal/stack"
)

// A Listing is one function's source, with the cost of each line.
type Listing struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"` // on this machine if it was found, else as recorded
	Cost
	// Note says why there is no text, or why it may not be what ran.
	Note  string `json:"note,omitempty"`
	Lines []Line `json:"lines"` // without text, only those that have a cost
}

// A Line is one line of source.
type Line struct {
	Number int    `json:"line"`
	Text   string `json:"text,omitempty"`
	Cost
}

// Listings returns the source of each function with a cost that pattern matches, the costliest first.
func (s *Selection) Listings(pattern *regexp.Regexp, finder *source.Finder) []Listing {
	for _, frame := range s.profile.Frames {
		finder.Expect(frame.Frame, frame.StartLine)
	}
	functionOf, functions := group(s.profile.Frames, func(f profile.Frame) [2]string { return [2]string{Name(f), f.File} })
	lineOf, lines := group(s.profile.Frames, func(f profile.Frame) stack.Frame { return stack.Frame{Function: Name(f), File: f.File, Line: f.Line} })
	lineCosts := s.costs(lineOf, len(lines))
	byFunction := make([]map[int]Cost, len(functions))
	for i, frame := range s.profile.Frames {
		if cost := lineCosts[lineOf[i]]; cost != (Cost{}) {
			if byFunction[functionOf[i]] == nil {
				byFunction[functionOf[i]] = map[int]Cost{}
			}
			byFunction[functionOf[i]][frame.Line] = cost
		}
	}
	listings := []Listing{}
	for i, cost := range s.costs(functionOf, len(functions)) {
		if byFunction[i] != nil && pattern.MatchString(Name(functions[i])) {
			listing := annotate(functions[i], byFunction[i], finder)
			listing.Cost = cost
			listings = append(listings, listing)
		}
	}
	slices.SortFunc(listings, func(a, b Listing) int {
		return cmp.Or(cmp.Compare(abs(b.Cum), abs(a.Cum)), cmp.Compare(a.Function, b.Function), cmp.Compare(a.File, b.File))
	})
	return listings
}

func annotate(function profile.Frame, costs map[int]Cost, finder *source.Finder) Listing {
	listing := Listing{Function: Name(function), File: function.File}
	numbers := slices.Sorted(maps.Keys(costs))
	texts := map[int]string{}
	var shown source.Excerpt
	for _, number := range numbers {
		// A function's lines may lie in several declarations, as those of init do.
		if _, ok := texts[number]; ok || number == 0 {
			continue
		}
		frame := stack.Frame{Function: function.Function, File: function.File, Line: number}
		excerpt, ok := finder.Function(frame)
		if !ok {
			// A capture may have saved only the lines around this one.
			excerpt, ok = finder.Around(frame, savedContext)
		}
		if !ok {
			listing.Note = cmp.Or(listing.Note, finder.Why(frame))
			continue
		}
		shown = excerpt
		for i, text := range excerpt.Lines {
			texts[excerpt.First+i] = text
		}
	}
	if listing.Note != "" && shown.Path != "" {
		// One line that is not in the function shows that the others have moved too.
		clear(texts)
	} else {
		listing.File, listing.Note = cmp.Or(shown.Path, listing.File), cmp.Or(listing.Note, shown.Caveat)
	}
	if len(texts) == 0 && listing.Note == "" {
		listing.Note = "the profile has no line numbers"
	}
	numbers = slices.AppendSeq(numbers, maps.Keys(texts))
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		listing.Lines = append(listing.Lines, Line{number, texts[number], costs[number]})
	}
	return listing
}

const savedContext = 5
