// Package markdown keeps untrusted text from acting as markup.
package markdown

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// markup is what GitHub's Markdown gives a meaning inside a line or a table's cell.
const markup = "\\`*_[]<>|&~#!$@"

// Text returns one line of text that shows as written.
func Text(text string) string {
	var escaped strings.Builder
	for _, r := range terminal.Clean(text) {
		if strings.ContainsRune(markup, r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// Code returns one line of text as a code span, for use outside a table.
func Code(text string) string {
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + terminal.Clean(text) + fence
}
