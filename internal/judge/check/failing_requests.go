package check

// Failing is reported when most of the load's requests fail.
// It is not in All, because the load generator finds it.
var Failing = &Check{
	Name: "failing-requests",
	Doc: Doc{
		Title:    "A load in which most requests fail",
		LooksFor: `Errors or bad statuses for more than half of the load. Every other figure then describes failing, not serving.`,
		Measures: `The load generator's count of outcomes, by cause. It heads the report, and is the first finding unless
			the requests timed out and another finding says why.`,
		Fixes: []string{
			"Check the load's URL, method, headers and body.",
			"If the requests time out, read the other findings, and lower the load.",
		},
	},
}
