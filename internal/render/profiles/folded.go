package profiles

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
)

// Folded writes a line for each stack: its calls, outermost first, and its value.
func Folded(w io.Writer, flame profileview.Flame) error {
	names := make([]string, len(flame.Frames))
	for i, frame := range flame.Frames {
		// Other tools split at every semicolon, even among type arguments.
		names[i] = strings.ReplaceAll(terminal.Clean(frame.Function), ";", ",")
	}
	out := bufio.NewWriter(w)
	for _, stack := range flame.Stacks {
		if stack.Value == stack.Base {
			continue
		}
		for i, frame := range stack.Frames {
			if i > 0 {
				fmt.Fprint(out, ";")
			}
			fmt.Fprint(out, names[frame])
		}
		fmt.Fprintln(out, "", stack.Value-stack.Base)
	}
	return out.Flush()
}

// IsFolded reports whether every whole line of head is as Folded writes them. The format has no room for a mark.
func IsFolded(head []byte) bool {
	whole := string(head[:bytes.LastIndexByte(head, '\n')+1])
	for line := range strings.Lines(whole) {
		if _, err := strconv.ParseInt(line[strings.LastIndexByte(line, ' ')+1:len(line)-1], 10, 64); err != nil {
			return false
		}
	}
	return strings.Contains(whole, ";")
}
