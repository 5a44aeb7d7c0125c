package profileview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// This file is where what a user types, or clicks on, becomes a choice of functions.

// A FrameSet is some of a profile's frames, by their indexes.
type FrameSet []bool

func framesWhere(p *profile.Profile, test func(profile.Frame) bool) FrameSet {
	set := make(FrameSet, len(p.Frames))
	answers := map[[2]string]bool{} // a function has a frame for each address
	for i, frame := range p.Frames {
		key := [2]string{Name(frame), frame.File}
		answer, ok := answers[key]
		if !ok {
			answer = test(frame)
			answers[key] = answer
		}
		set[i] = answer
	}
	return set
}

func (set FrameSet) holdsAny(s profile.Sample) bool {
	return slices.ContainsFunc(s.Stack, func(frame int32) bool { return set[frame] })
}

// Named returns the frames of one function, as the profile spells it.
func Named(p *profile.Profile, function string) FrameSet {
	return framesWhere(p, func(f profile.Frame) bool { return Name(f) == function })
}

// instancesOf returns the frames of one function, whatever its type arguments.
func instancesOf(p *profile.Profile, function string) FrameSet {
	function = stack.Identity(function)
	return framesWhere(p, func(f profile.Frame) bool { return identity(f) == function })
}

// Matching returns the frames that a pattern chooses. A qualified name, in full or as it is displayed,
// is that function and its closures. Any other text is looked for as it is and as a regular expression,
// in both forms of each name and, if inFiles is set, in each file's path.
func Matching(p *profile.Profile, pattern string, inFiles bool) (FrameSet, error) {
	if strings.Contains(pattern, ".") && slices.Contains(framesWhere(p, func(f profile.Frame) bool { return isCalled(f, pattern, false) }), true) {
		return framesWhere(p, func(f profile.Frame) bool { return isCalled(f, pattern, true) }), nil
	}
	text, anyCase := strings.CutPrefix(pattern, "(?i)")
	literal := regexp.QuoteMeta(text)
	if anyCase {
		literal = "(?i)" + literal
	}
	asItIs, err := regexp.Compile(literal)
	if err != nil {
		return nil, err
	}
	expression, err := regexp.Compile(pasted.ReplaceAllStringFunc(pattern, func(part string) string {
		if part[0] == '\\' {
			return part
		}
		return regexp.QuoteMeta(part)
	}))
	matches := func(name string) bool {
		return asItIs.MatchString(name) || (err == nil && expression.MatchString(name))
	}
	set := framesWhere(p, func(f profile.Frame) bool {
		return slices.ContainsFunc(spellings(f), matches) || (inFiles && f.File != "" && matches(f.File))
	})
	if err != nil && !slices.Contains(set, true) {
		return nil, fmt.Errorf(`%w: put a \ before a character that is meant as itself`, err)
	}
	return set, nil
}

// pasted matches an escape, which is left alone, or a part of a name that makes no sense as a pattern.
var pasted = regexp.MustCompile(`\\.|\(\*[\pL\pN_]+(\[[^|\\]*\])?\)|\[(\.\.\.|go\.shape\.[^|\\]*)\]`)

func spellings(f profile.Frame) []string { return []string{Name(f), identity(f), f.Short()} }

// isCalled allows for a name that is displayed without its package.
func isCalled(f profile.Frame, name string, orInside bool) bool {
	_, unqualified, _ := strings.Cut(f.Short(), ".")
	return slices.ContainsFunc(append(spellings(f), unqualified), func(spelling string) bool {
		rest, ok := strings.CutPrefix(spelling, name)
		return ok && (rest == "" || (orInside && (rest[0] == '.' || rest[0] == '-')))
	})
}
