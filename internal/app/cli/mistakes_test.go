package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestATypingMistakeGetsItsCorrection(t *testing.T) {
	for args, want := range map[string]string{
		"diagnos --rate 5":             "did you mean diagnose?",
		"shop.lagwhy":                  "analyze for a file",
		"-help":                        "write --help",
		"diagnose --durration 5s":      "did you mean --duration?",
		"diagnose --frobnicate":        "no flag --frobnicate: see lagwhy diagnose --help",
		"diagnose --duration 5":        "with its unit",
		"diagnose -c many":             "--concurrency takes a whole number",
		"diagnose -v -rate=5":          "write --rate",
		"analyze -output a.lagwhy":     "write --output",
		"run -addr=:8080":              "no flag -addr: put flags for the program after --",
		"run -timeout 1s":              "If it is for the program, put it after --",
		"bench -bench Decode":          "put flags for go test after --",
		"explain lock-contension":      "did you mean lock-contention?",
		"explain lock contention":      "one CHECK",
		"analyze a.pprof -o page.HTML": "--format html > page.HTML",
		// These are no mistakes, and get as far as the missing package.
		"run --build-flag -rate": "needs one PACKAGE",
		"run -c8 -- -rate 5":     "needs one PACKAGE",
	} {
		err := execute(t.Context(), strings.Fields(args))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("lagwhy %s: got %v, want one line with %q", args, err, want)
		}
	}
}

func TestHelpListsEveryFlagOnce(t *testing.T) {
	for _, cmd := range newRoot().Commands() {
		help := cmd.UsageString()
		_, list, _ := strings.Cut(help, "\nFlags:\n")
		listed := map[string]int{}
		for line := range strings.Lines(list) {
			if _, rest, ok := strings.Cut(line, "--"); ok {
				listed[strings.Fields(rest)[0]]++
			}
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && listed[flag.Name] != 1 {
				t.Errorf("%s --help lists --%s %d times", cmd.Name(), flag.Name, listed[flag.Name])
			}
		})
		if cmd.Flags().Lookup("load") != nil && !strings.Contains(list, "\nDNS load:\n") {
			t.Errorf("the flags of %s are not in groups:\n%s", cmd.Name(), help)
		}
	}
}
