// Readings scans numbers from a file with no buffer, so each byte is a system
// call.
package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func sum(file io.Reader) (total int, err error) {
	for {
		var n int
		if _, err := fmt.Fscan(file, &n); errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return 0, err
		}
		total += n
	}
}

func main() {
	file := service.ScratchFile()
	size := service.Must(file.WriteString(strings.Repeat("1700000000123\n", 1500)))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if total, err := sum(io.NewSectionReader(file, 0, int64(size))); !service.Failed(w, err) {
			fmt.Fprintln(w, total)
		}
	})
}
