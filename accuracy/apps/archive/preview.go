package main

import (
	"context"
	"os/exec"
	"strings"
)

const previewWidth = 75 // as Text::Wrap's default

func wrapWithPerl(ctx context.Context, document string) (string, error) {
	perl := exec.CommandContext(ctx, "perl", "-MText::Wrap", "-ne", `print wrap("", "", $_)`)
	perl.Stdin = strings.NewReader(document)
	preview, err := perl.Output()
	return string(preview), err
}

func wrapLines(document string) string {
	var preview strings.Builder
	preview.Grow(len(document))
	for line := range strings.Lines(document) {
		for len(line) > previewWidth {
			end := strings.LastIndexByte(line[:previewWidth+1], ' ')
			if end < 0 {
				break
			}
			preview.WriteString(line[:end])
			preview.WriteByte('\n')
			line = line[end+1:]
		}
		preview.WriteString(line)
	}
	return preview.String()
}
