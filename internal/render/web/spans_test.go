//go:build live

package web_test

import (
	"encoding/json"
	"maps"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
)

// packedSpans checks that the page reads every field as the server packed it.
func packedSpans(b browser) {
	const day = 86_400e9
	spans := []timeline.Span{
		{Start: 5, End: 5, Count: 1, Proc: -1, Activity: timeline.Running},
		{Start: 127, End: 255, Longest: 128, Covered: 128, Count: 1, Proc: 0, Activity: timeline.Assist, Goroutine: 1, Cut: true},
		{
			Start: day + 1, End: 2*day + 3, Longest: 1 << 33, Covered: 1<<40 + 7, Count: 70_000, Proc: 191, Row: 11, Activity: timeline.Assist,
			Goroutine: 1<<34 + 1, Other: 300, OtherStack: 20_000, Stack: 9, Text: 129, Group: 4,
		},
	}
	packed, err := json.Marshal(timeline.View{Activities: []string{"running", "assist"}, Lanes: []timeline.Lane{{Spans: spans}}})
	if err != nil {
		b.Fatal(err)
	}
	got := evaluate[[]map[string]any](b, `import('./assets/spans.js').then(m => JSON.parse(JSON.stringify(m.withSpans(%s).lanes[0].spans)))`, packed)
	var want []map[string]any
	if plain, err := json.Marshal(spans); err != nil || json.Unmarshal(plain, &want) != nil {
		b.Fatal(err)
	}
	for _, span := range append(got, want...) {
		maps.DeleteFunc(span, func(_ string, value any) bool { return value == 0.0 || value == false })
	}
	if diff := cmp.Diff(want, got); diff != "" {
		b.Error(diff)
	}
}
