package benchmark

// The labels on each sample in the profiles of lagwhy bench.
const (
	// NameLabel is the benchmark that the sample belongs to, as its results name it.
	NameLabel = "benchmark"
	// PackageLabel is that benchmark's package.
	PackageLabel = "package"
	// OpsLabel is the number of iterations that the benchmark's samples add up to.
	OpsLabel = "ops"
)
