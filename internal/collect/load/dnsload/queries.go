package dnsload

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

const maxQueries = 2_000_000

// ReadQueries reads dnsperf's format: a name and a type on each line, and
// comments after ";" or "#". A name alone asks for its A record.
func ReadQueries(r io.Reader) ([]Query, error) {
	var queries []Query
	lines := bufio.NewScanner(r)
	number := 1
	for ; lines.Scan(); number++ {
		line := lines.Text()
		if comment := strings.IndexAny(line, ";#"); comment >= 0 {
			line = line[:comment]
		}
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		} else if len(fields) > 2 || strings.Contains(fields[0], ",") {
			return nil, fmt.Errorf("line %d: write a name and a type with a space between, such as: example.com A", number)
		}
		query, err := newQuery(fields[0], append(fields, "A")[1])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if queries = append(queries, query); len(queries) > maxQueries {
			return nil, fmt.Errorf("line %d: a file holds at most 2,000,000 queries: use the first of them", number)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is too long for a query: write one to a line, such as: example.com A", number)
	} else if err != nil {
		return nil, err
	}
	if len(queries) == 0 {
		return nil, errors.New("there are no queries: write one to a line, such as: example.com A")
	}
	return queries, nil
}
