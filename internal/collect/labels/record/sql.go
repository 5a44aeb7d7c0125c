package record

import (
	"sync"
	"sync/atomic"
)

// SQL labels a query that database/sql is about to give to the driver in the named package.
func SQL(driver, query string) {
	// pgx has hooks of its own, which its native API needs.
	if !isPgx(driver) {
		logQuery(query, isPostgres(driver), false)
	}
}

// Prepare labels the preparing of a statement by database/sql.
func Prepare(driver, query string) { logQuery(query, isPostgres(driver), false) }

// Postgres labels a query for PostgreSQL, which is the first of a batch if there are more.
func Postgres(query string, more bool) { logQuery(query, true, more) }

func isPgx(driver string) bool {
	return driver == "github.com/jackc/pgx/v5/stdlib" || driver == "github.com/jackc/pgx/v4/stdlib"
}

func isPostgres(driver string) bool {
	return isPgx(driver) || driver == "github.com/lib/pq" || driver == "github.com/uptrace/bun/driver/pgdriver"
}

// The shapes of the queries seen so far. Nothing is evicted: most programs have
// few queries, and one that writes its values into them repeats none.
var (
	postgresShapes, otherShapes sync.Map
	cachedBytes                 atomic.Int64
)

const (
	maxCachedBytes = 512 << 10
	entryOverhead  = 128
)

func logQuery(query string, postgres, more bool) {
	shapes := &otherShapes
	if postgres {
		shapes = &postgresShapes
	}
	m := newMessage()
	if len(query) > maxQuery {
		query = query[:maxQuery+1] // the rest is never read
	}
	if shape, ok := shapes.Load(query); ok {
		m.add(shape.(string))
	} else {
		s := shaper{lexer: lexer{rest: query, postgres: postgres}, out: append(m.text, "sql "...)}
		s.run()
		m.text = s.out
		m.shorten()
		// Queries with values in them may never end, so they leave room for the others.
		room := int64(maxCachedBytes)
		if s.replaced {
			room /= 2
		}
		if size := int64(len(query) + len(m.text) + entryOverhead); cachedBytes.Load()+size <= room {
			cachedBytes.Add(size)
			// The query is copied, since some builders hand over a view of a buffer that they reuse.
			shapes.Store(string([]byte(query)), string(m.text))
		}
	}
	if more {
		m.add(andMore)
	}
	m.log(callCategory)
}

// maxQuery is how much of a query is read, in bytes.
const maxQuery = 16 << 10

// A shaper writes a query's shape: its text on one line, without comments, with ?
// for each value and … for each list. Queries that differ in values alone have one shape.
type shaper struct {
	lexer
	out      []byte
	replaced bool // a value or a list has been left out

	depth     int       // of parentheses and brackets
	first     string    // the statement's first token
	before    [2]string // the last token written, and the one before that
	collapsed bool      // a list has been left out, so placeholders' numbers may vary with its length
}

func (s *shaper) run() {
	long := len(s.rest) > maxQuery
	if long {
		s.rest = s.rest[:maxQuery]
	}
	for s.next(); s.kind != endToken; s.next() {
		text := s.text
		switch s.kind {
		case valueToken:
			text, s.replaced = "?", true
		case placeholderToken:
			if s.collapsed {
				text = "?"
			}
		case nameOrValueToken:
			if !s.isName() {
				text, s.replaced = "?", true
			}
		case wordToken:
			if s.isValueWord() {
				text, s.replaced = "?", true
			}
		case markToken:
			text = s.mark()
		}
		s.write(text)
	}
	if long || s.lost {
		s.spaced = true
		s.write(ellipsis)
	}
}

func (s *shaper) write(text string) {
	if s.first == "" {
		s.first = text
	} else if s.spaced {
		s.out = append(s.out, ' ')
	}
	s.out = append(s.out, text...)
	if s.before[0], s.before[1] = text, s.before[0]; text == ";" {
		s.first = text // what follows is another statement
	}
}

// mark returns what to write for a punctuation mark, and passes over what goes with it.
func (s *shaper) mark() string {
	text, spaced, last := s.text, s.spaced, s.before[0]
	switch {
	case text == "-" && (last == "=" || last == "<" || last == ">" || last == "(" || last == ",") && s.rest != "" && isDigit(s.rest[0]):
		s.next()
		text, s.replaced = "?", true
	case text == "(" && isWord(last, "IN") && !s.startsQuery():
		s.skipList()
		text = "(…)"
	case text == "(" && isWord(last, "VALUES"):
		for s.skipList(); s.takeRow(); {
			s.skipList()
		}
		text = "(…)"
	case text == "[" && isWord(last, "ARRAY"):
		s.skipList()
		text = "[…]"
	case text == "(" || text == "[":
		s.depth++
	case text == ")" || text == "]":
		s.depth--
	}
	s.spaced = spaced
	return text
}

func (s *shaper) startsQuery() bool {
	ahead := s.lexer
	for ahead.next(); ahead.text == "("; {
		ahead.next()
	}
	return isWord(ahead.text, "SELECT") || isWord(ahead.text, "WITH") || isWord(ahead.text, "VALUES")
}

// skipList passes over the rest of a list that has been opened.
func (s *shaper) skipList() {
	s.replaced, s.collapsed = true, true
	for open := 1; open > 0 && s.kind != endToken; {
		switch s.next(); s.text {
		case "(", "[":
			open++
		case ")", "]":
			open--
		}
	}
}

// takeRow passes over the opening of a further row of values, if one follows.
func (s *shaper) takeRow() bool {
	ahead := s.lexer
	if ahead.next(); ahead.text != "," {
		return false
	}
	if ahead.next(); ahead.text != "(" && ahead.kind != endToken {
		return false
	}
	s.lexer = ahead
	return true
}

// isValueWord reports whether the word is a truth value, or a savepoint's name, which ORMs make up each time.
func (s *shaper) isValueWord() bool {
	if isWord(s.text, "TRUE") || isWord(s.text, "FALSE") {
		return !isWord(s.before[0], "IS") && !isWord(s.before[1], "IS")
	}
	return isWord(s.before[0], "SAVEPOINT")
}

// isName reports whether text in double quotes stands where MySQL and SQLite allow no string.
func (s *shaper) isName() bool {
	last, earlier := s.before[0], s.before[1]
	switch {
	case isWord(last, "FROM"):
		// FROM also leads to a value, in TRIM, SUBSTRING, IS DISTINCT FROM and PREPARE.
		return s.depth == 0 && !isWord(earlier, "DISTINCT") && (isWord(s.first, "SELECT") || isWord(s.first, "DELETE"))
	case isWord(last, "INTO"):
		return isWord(earlier, "INSERT")
	}
	qualifies := len(s.rest) > 1 && s.rest[0] == '.' && !isDigit(s.rest[1])
	return qualifies || last == "." || isWord(last, "JOIN") || isWord(last, "UPDATE")
}

// isWord reports whether text is a keyword, which is given in capitals.
func isWord(text, keyword string) bool {
	if len(text) != len(keyword) {
		return false
	}
	for i := range len(text) {
		if upper(text[i]) != keyword[i] {
			return false
		}
	}
	return true
}
