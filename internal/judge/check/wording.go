package check

import (
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

func count(x float64) string { return units.Count(int64(math.Round(x))) }

func nanoseconds(x float64) string { return units.Duration(time.Duration(x)) }

// place names a frame in a sentence.
func place(f stack.Frame) string {
	if f.Position() == "" {
		return f.Short()
	}
	return f.Short() + " (" + f.Position() + ")"
}

// lowerFirst lets a sentence go on from a colon. An acronym keeps its capitals.
func lowerFirst(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if second, _ := utf8.DecodeRuneInString(s[size:]); s == "" || unicode.IsUpper(second) {
		return s
	}
	return string(unicode.ToLower(first)) + s[size:]
}

// series writes figures in order: "12 → 40 → 71".
func series[T any](values []T, format func(T) string) string {
	const most = 7
	var parts []string
	for i := range min(len(values), most) {
		parts = append(parts, format(values[i*(len(values)-1)/max(min(len(values), most)-1, 1)]))
	}
	return strings.Join(parts, " → ")
}

// ratio returns part/whole, or 0 for an empty whole.
func ratio[T ~int | ~int64 | ~float64](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// libraryCall returns the call into the standard library that the culprit of s makes, if any.
func libraryCall(s stack.Stack) (stack.Frame, bool) {
	for i := s.CulpritIndex() - 1; i >= 0; i-- {
		if s[i].Standard() && !s[i].Runtime() {
			return s[i], true
		}
	}
	return stack.Frame{}, false
}

func upperFirst(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
}

func startsWithWord(text, word string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), word+" ")
}
