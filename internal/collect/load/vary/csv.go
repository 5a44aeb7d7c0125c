package vary

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxCSV = 64 << 20

// ReadCSV adds a variable for each column that the first line names. Requests
// take the other lines in turn. Cells are parted by commas, semicolons or tabs.
func (s *Set) ReadCSV(r io.Reader) error {
	limited := &io.LimitedReader{R: r, N: maxCSV + 1}
	text := bufio.NewReader(limited)
	head, _ := text.Peek(text.Size())
	head, _, _ = bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	table := csv.NewReader(text)
	table.ReuseRecord = true
	if i := bytes.IndexAny(head, ",;\t"); i >= 0 {
		table.Comma = rune(head[i])
	}
	var columns []*variable
	for {
		record, err := table.Read()
		if limited.N == 0 {
			return errors.New("a CSV file is at most 64 MB: use fewer rows or columns")
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil { // it gives the line, and quotes nothing
			return fmt.Errorf("%w: each line needs as many cells as the first, and a cell with a quote needs quoting", err)
		}
		if columns == nil {
			for _, name := range record {
				columns = append(columns, &variable{name: strings.TrimSpace(name), kind: column})
			}
			continue
		}
		for i, cell := range record {
			columns[i].cells = append(columns[i].cells, cell)
		}
		s.rows++
	}
	if s.rows == 0 {
		return errors.New("there are no rows: write the columns' names on the first line, and values below")
	}
	for _, v := range columns {
		if isName(v.name) {
			if err := s.add(v); err != nil {
				return err
			}
		}
	}
	return nil
}
