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

func upperFirst(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
}

func startsWithWord(text, word string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), word+" ")
}
