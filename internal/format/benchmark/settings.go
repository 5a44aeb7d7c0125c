package benchmark

import (
	"regexp"
	"slices"
	"strings"
)

// settingKeys are the "key: value" lines that say what code was measured, or
// where. Results that differ in one are not runs of one benchmark. The format
// allows any key, but so many programs print such lines that others mean nothing.
var settingKeys = [...]string{
	"goos", "goarch", "cpu", "commit", "branch", "tag", "ref", "rev", "revision", "sha", "version",
	"goversion", "go-version", "toolchain", "goexperiment",
}

// settings has a value for each of settingKeys, empty if it was not given.
type settings [len(settingKeys)]string

// conflicts reports whether both give the nth setting, and differ in it.
func (s settings) conflicts(other settings, n int) bool {
	return s[n] != "" && other[n] != "" && s[n] != other[n]
}

// join fills in what s lacks from other, and reports true, unless the two conflict.
func (s *settings) join(other settings) bool {
	joined := *s
	for n := range s {
		if s.conflicts(other, n) {
			return false
		} else if s[n] == "" {
			joined[n] = other[n]
		}
	}
	*s = joined
	return true
}

// maxVariants bounds the settings under which one benchmark is kept apart.
const maxVariants = 100

// add appends runs to the benchmark that was printed under that name with such settings.
func (s *Set) add(pkg, printed string, under settings, runs ...Run) {
	if s.variants == nil {
		s.variants, s.index = map[[2]string][]*Benchmark{}, map[[2]string]*Benchmark{}
	}
	key := [2]string{pkg, printed}
	i := slices.IndexFunc(s.variants[key], func(b *Benchmark) bool { return b.settings.join(under) })
	if i < 0 {
		if i = len(s.variants[key]); i == maxVariants {
			s.warn("has results of " + printed + " from over 100 commits or machines: the later ones are left out")
			return
		}
		b := &Benchmark{Package: pkg, printed: printed, settings: under}
		s.Benchmarks, s.variants[key] = append(s.Benchmarks, b), append(s.variants[key], b)
		s.name(s.variants[key])
	}
	s.variants[key][i].Runs = append(s.variants[key][i].Runs, runs...)
}

var procsSuffix = regexp.MustCompile(`(-\d+)?$`)

// name tells variants apart as the format does sub-benchmarks: BenchmarkSort/commit=aaa111-4.
func (s *Set) name(variants []*Benchmark) {
	for _, b := range variants {
		delete(s.index, [2]string{b.Package, b.Name})
	}
	for _, b := range variants {
		suffix := procsSuffix.FindString(b.printed)
		b.Name = strings.TrimSuffix(b.printed, suffix)
		for n, key := range settingKeys {
			if slices.ContainsFunc(variants, func(other *Benchmark) bool { return b.settings.conflicts(other.settings, n) }) {
				b.Name += "/" + key + "=" + strings.Join(strings.Fields(b.settings[n]), "_")
			}
		}
		b.Name += suffix
		s.index[[2]string{b.Package, b.Name}] = b
	}
}
