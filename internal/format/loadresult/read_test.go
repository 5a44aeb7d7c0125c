package loadresult

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// The vegeta files are one run of vegeta 12.13 in its three encodings, and hey.csv one of hey, both against nginx.
var samples = []string{"vegeta.bin", "vegeta.json", "vegeta.csv", "hey.csv"}

func contents(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read(t *testing.T, data []byte) *Result {
	t.Helper()
	result, err := Read(bytes.NewReader(data))
	if err != nil || !Recognise(data) {
		t.Fatalf("%.40q: recognised %v, %v", data, Recognise(data), err)
	}
	return result
}

func TestVegetaAgreesWithItsOwnReport(t *testing.T) {
	for _, name := range samples[:3] {
		got := read(t, contents(t, name))
		start, _ := time.Parse(time.RFC3339Nano, "2026-12-25T12:10:25.705247573Z")
		if got.Requests != 20 || got.Errors != 10 || got.Bytes != 825 || got.Latency.Max() != 5435684 || !got.Start.Equal(start) ||
			got.Duration.Round(10*time.Millisecond) != 2*time.Second || got.Mode != ModeImported || len(got.Targets) != 3 || len(got.Warnings) > 0 ||
			!slices.Equal(got.Statuses, []Count{{Name: "200", Count: 10}, {Name: "404", Error: true, Count: 5}}) ||
			!slices.Equal(got.Failures, []Count{{Name: "connection refused", Error: true, Count: 5}}) || bytes.Contains(got.Encode(), []byte("hush")) {
			t.Errorf("%s: %s", name, got.Encode())
		}
	}
}

func TestHeyAsWrittenAndAsSavedAgain(t *testing.T) {
	clean := contents(t, "hey.csv")
	want := read(t, clean)
	if want.Requests != 10 || want.Latency.Max() != 10*time.Millisecond || want.Duration.Round(10*time.Millisecond) != time.Second || len(want.Warnings) != 1 {
		t.Errorf("%s", want.Encode())
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{string(wide), strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(string(clean)) + ";;;\r\n"} {
		if got := read(t, []byte(saved)); !bytes.Equal(got.Encode(), want.Encode()) {
			t.Errorf("%.40q: %s", saved, got.Encode())
		}
	}
}

func TestAFileCutShortKeepsWhatItHas(t *testing.T) {
	for name, missing := range map[string]int{"vegeta.bin": 80, "vegeta.json": 80, "vegeta.csv": 80, "hey.csv": 20} {
		data := contents(t, name)
		whole, cut := read(t, data), read(t, data[:len(data)-missing])
		if cut.Requests != whole.Requests-1 || len(cut.Warnings) != len(whole.Warnings)+1 {
			t.Errorf("%s: %d requests, %q", name, cut.Requests, cut.Warnings)
		}
	}
}

func TestOwnResults(t *testing.T) {
	saved := read(t, contents(t, "vegeta.bin")).Encode()
	if again := read(t, saved).Encode(); !bytes.Equal(again, saved) {
		t.Errorf("saved %s, read %s", saved, again)
	}
	for text, want := range map[string]string{
		string(saved[:200]):                   "damaged",
		`{"lagwhy_load":1,"duration_ns":-1}`:  "out of range",
		`{"lagwhy_load":2,"latency":"later"}`: "upgrade",
		`{"level":"info"}`:                    "not the results",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

// FuzzRead checks that whatever is read can be merged and saved.
func FuzzRead(f *testing.F) {
	for _, name := range samples {
		data := contents(f, name)
		f.Add(data[:min(len(data), 900)])
	}
	f.Add([]byte(`{"lagwhy_load":1,"duration_ns":5,"requests":1,"latency":{"digits":3,"max_ns":9000,"us_count":[[9,1]]},"series":{"step_ns":1000000000,"points":[{}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		if merged := Merge(result, result); merged.Latency.Count() > 2*result.Latency.Count() || !Recognise(merged.Encode()) {
			t.Fatalf("%s", merged.Encode())
		}
	})
}

func TestResultsAsPeopleSaveThemAgain(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(string(contents(t, "vegeta.json"))), "\n")
	var sorted []string
	for _, line := range lines {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &fields); err != nil {
			t.Fatal(err)
		}
		indented, _ := json.MarshalIndent(fields, "", "  ")
		sorted = append(sorted, string(indented))
	}
	csv, hey := string(contents(t, "vegeta.csv")), string(contents(t, "hey.csv"))
	var turned strings.Builder
	for line := range strings.Lines(strings.Replace(hey, "response-time", "Response Time", 1)) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		slices.Reverse(cells)
		turned.WriteString(strings.Join(cells, ", ") + "\n")
	}
	var own map[string]json.RawMessage
	if err := json.Unmarshal(read(t, []byte(csv)).Encode(), &own); err != nil {
		t.Fatal(err)
	}
	ownSorted, _ := json.Marshal(own)
	for original, forms := range map[string][]string{
		strings.Join(lines, "\n"): {
			strings.Join(sorted, "\n"), "[" + strings.Join(sorted, ",") + "]", strings.Join(lines, "\r"), "```json\n" + strings.Join(lines, "\n") + "\n```\n",
		},
		csv: {strings.ReplaceAll(csv, "\n", "\r"), strings.ReplaceAll(csv, ",", "\t"), "sep=;\n" + strings.ReplaceAll(csv, ",", ";"), "```\n" + csv + "```", string(ownSorted)},
		hey: {strings.ReplaceAll(hey, "\n", "\r"), "Monday's run\n\n" + hey, turned.String(), strings.ReplaceAll(hey, ",200,", ",200.0,")},
	} {
		want := read(t, []byte(original)).Encode()
		for _, form := range forms {
			if got := read(t, []byte(form)).Encode(); !bytes.Equal(got, want) {
				t.Errorf("%.60q:\n%s\nwant %s", form, got, want)
			}
		}
	}
	if _, err := Read(strings.NewReader("1.7E+18,200,5,0,1,,,,0\n")); err == nil || !strings.Contains(err.Error(), "spreadsheet") {
		t.Errorf("a rounded time: %v", err)
	}
	damaged := read(t, []byte(lines[0]+"\n"+lines[1][:40]+"\n"+sorted[2][:strings.LastIndex(sorted[2], "\n")+1]+sorted[3]))
	if damaged.Requests != 2 || !strings.Contains(damaged.Warnings[0], "left out 2 records") || !strings.Contains(damaged.Warnings[0], "line 2") {
		t.Errorf("got %d requests, %q", damaged.Requests, damaged.Warnings)
	}
}
