// Package logline has three small jobs of a log matcher, each slow in its own
// way. The build tag "fixed" selects their fixed forms.
package logline

const orderPattern = `^order-\d+$`

// A Hit is a place where a pattern matched.
type Hit struct {
	File         string
	Line, Column int
}
