package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroups are the headings of a long list of flags. A flag that is in none comes first.
var flagGroups = []struct {
	heading string
	names   []string
}{
	{"Load", slices.Concat([]string{"load", "load-command", "warmup"}, paceFlagNames, []string{"slo", "max-rate"})},
	{"HTTP and gRPC load", slices.DeleteFunc(slices.Clone(httpFlagNames), func(name string) bool { return name == "insecure" })},
	{"Values that vary", append(slices.Clone(varyFlagNames), "seed")},
	{"DNS load", dnsFlagNames},
	{"Reaching the pprof endpoints", []string{"target", "target-header", "target-cacert", "target-cert", "target-key"}},
	{"Kubernetes", []string{"namespace", "context", "kubernetes", "image"}},
	{"Many instances", []string{
		"instances", "prometheus", "job", "pprof-url", "sample", "parallel",
		"prometheus-header", "prometheus-cacert", "prometheus-cert", "prometheus-key",
	}},
	{"The report", []string{"format", "verbose", "fail-on", "ignore", "source", "no-source", "binary"}},
}

// groupFlagsInHelp is for a command that has too many flags to read in one list.
func groupFlagsInHelp(cmd *cobra.Command) {
	cobra.AddTemplateFunc("groupedUsages", groupedUsages)
	cmd.SetUsageTemplate(strings.Replace(cmd.UsageTemplate(), ".LocalFlags.FlagUsages", "groupedUsages .LocalFlags", 1))
}

func groupedUsages(flags *pflag.FlagSet) string {
	var sections string
	grouped := map[string]bool{}
	for _, group := range flagGroups {
		var section pflag.FlagSet
		for _, name := range group.names {
			if flag := flags.Lookup(name); flag != nil {
				section.AddFlag(flag)
				grouped[name] = true
			}
		}
		if section.HasAvailableFlags() {
			sections += "\n" + group.heading + ":\n" + section.FlagUsages()
		}
	}
	var others pflag.FlagSet
	flags.VisitAll(func(flag *pflag.Flag) {
		if !grouped[flag.Name] {
			others.AddFlag(flag)
		}
	})
	return others.FlagUsages() + sections
}
