package record

type tokenKind uint8

const (
	endToken         tokenKind = iota
	wordToken                  // a keyword or a name
	markToken                  // one byte of punctuation
	placeholderToken           // ?, ?1, $1 or @p1
	valueToken                 // a string or a number; its text is empty
	nameOrValueToken           // in double quotes, which MySQL and SQLite also use for strings
)

// A lexer splits SQL into tokens. Unless the server is known to be PostgreSQL, it may be any.
//
// Servers, and settings of one server, differ on where some strings and comments end. A wrong
// guess would take the inside of every later string for SQL, so the lexer never guesses: it ends there.
type lexer struct {
	rest     string
	postgres bool

	kind   tokenKind
	text   string
	spaced bool // white space or a comment came before the token
	lost   bool // it ended early
}

func (l *lexer) next() {
	l.spaced = false
	for l.rest != "" {
		rest, c := l.rest, l.rest[0]
		var second byte
		if len(rest) > 1 {
			second = rest[1]
		}
		switch {
		case c <= ' ':
			l.rest, l.spaced = rest[1:], true
			continue
		case isLetter(c):
			l.word()
		case isDigit(c) || (c == '.' && isDigit(second)):
			l.number()
		case c == '\'':
			l.singleQuoted()
		case c == '"':
			l.doubleQuoted()
		case c == '?' || (c == '$' && isDigit(second)):
			l.take(placeholderToken, 1+countDigits(rest[1:]))
		case c == '@' && second == 'p' && countDigits(rest[2:]) > 0:
			l.take(placeholderToken, 2+countDigits(rest[2:]))
		case c == '$':
			l.dollar()
		case (c == '-' && second == '-') || (c == '#' && !l.postgres):
			l.lineComment()
			continue
		case c == '/' && second == '*':
			l.blockComment()
			continue
		case c == '`' && !l.postgres:
			if n := 1 + find(rest[1:], "`"); n == 0 || opensAnything(rest[1:n]) {
				l.lose()
			} else {
				l.take(wordToken, n+1)
			}
		case c == '[' && !l.postgres && bracketsHide(rest):
			l.lose()
		default:
			l.take(markToken, 1)
		}
		return
	}
	l.kind, l.text = endToken, ""
}

func (l *lexer) take(kind tokenKind, n int) {
	l.kind, l.text, l.rest = kind, l.rest[:n], l.rest[n:]
	if kind == valueToken {
		l.text = ""
	}
}

func (l *lexer) lose() { l.kind, l.text, l.rest, l.lost = endToken, "", "", true }

func (l *lexer) word() {
	rest, n := l.rest, 1
	for n < len(rest) && (isLetter(rest[n]) || isDigit(rest[n]) || rest[n] == '$') {
		n++
	}
	if n == 1 && upper(rest[0]) == 'U' && len(rest) > 2 && rest[1:3] == "&'" {
		l.rest = rest[2:]
		l.singleQuoted()
		return
	}
	switch quoted := n < len(rest) && rest[n] == '\''; {
	case quoted && !l.postgres && (isWord(rest[:n], "Q") || isWord(rest[:n], "NQ")):
		l.lose() // Oracle's q'[…]'
	case quoted && (n == 1 || rest[0] == '_'):
		// A string's prefix: E, N, B, X or a character set.
		l.rest = rest[n:]
		l.singleQuoted()
	default:
		l.take(wordToken, n)
	}
}

// number takes a decimal, hexadecimal, octal or binary one, with any fraction and exponent.
func (l *lexer) number() {
	rest, n := l.rest, 1
	for n < len(rest) {
		c := rest[n]
		exponent := (c == '+' || c == '-') && upper(rest[n-1]) == 'E' && countDigits(rest[n+1:]) > 0
		if !isDigit(c) && !isLetter(c) && c != '.' && !exponent {
			break
		}
		n++
	}
	l.take(valueToken, n)
}

func (l *lexer) singleQuoted() {
	if n := l.quotedLength(); n > 0 {
		l.take(valueToken, n)
	} else {
		l.lose()
	}
}

func (l *lexer) doubleQuoted() {
	switch n := l.quotedLength(); {
	case n == 0:
		l.lose()
	case l.postgres:
		l.take(wordToken, n)
	default:
		l.take(nameOrValueToken, n)
	}
}

// quotedLength returns the length of the quoted text that comes next, or 0 if its end is not certain.
func (l *lexer) quotedLength() int {
	rest, quote := l.rest, l.rest[0]
	if !l.postgres && len(rest) > 2 && rest[1] == quote && rest[2] == quote {
		return 0 // BigQuery's and Spanner's triple quotes
	}
	for i := 1; i < len(rest); i++ {
		switch {
		case rest[i] != quote:
		case rest[i-1] == '\\':
			return 0 // a setting, in both MySQL and PostgreSQL, says whether this escapes
		case i+1 < len(rest) && rest[i+1] == quote:
			i++
		default:
			return i + 1
		}
	}
	return 0
}

// dollar takes PostgreSQL's $tag$…$tag$, which to others is a name or a placeholder and then more SQL.
func (l *lexer) dollar() {
	rest, n := l.rest, 1
	for n < len(rest) && (isLetter(rest[n]) || isDigit(rest[n])) {
		n++
	}
	if n == len(rest) || rest[n] != '$' {
		l.take(wordToken, n)
		return
	}
	tag, body := rest[:n+1], rest[n+1:]
	if length := find(body, tag); length < 0 || (!l.postgres && opensAnything(body[:length])) {
		l.lose()
	} else {
		l.take(valueToken, length+2*len(tag))
	}
}

func (l *lexer) lineComment() {
	rest := l.rest
	// To PostgreSQL # is an operator, and to MySQL so is -- without a space after it.
	certain := l.postgres || (rest[0] == '-' && len(rest) > 2 && rest[2] <= ' ')
	n := 1
	for ; n < len(rest) && rest[n] != '\n'; n++ {
		if rest[n] == '\r' && (n+1 == len(rest) || rest[n+1] != '\n') {
			certain = false // only PostgreSQL ends the line here
		}
	}
	l.skipComment(n, certain || !opensAnything(trimFirst(rest[1:n], '-')))
}

func (l *lexer) blockComment() {
	body := l.rest[2:]
	n := find(body, "*/")
	// Only PostgreSQL nests comments.
	if n < 0 || find(body[:n+1], "/*") >= 0 {
		l.lose()
		return
	}
	// MySQL and MariaDB read what is inside these.
	executed := body[0] == '!' || body[0] == '+' || body[:2] == "M!"
	l.skipComment(n+4, l.postgres || !executed || !opensAnything(body[:n]))
}

func (l *lexer) skipComment(n int, certain bool) {
	if l.rest, l.spaced = l.rest[n:], true; !certain {
		l.lose()
	}
}

// bracketsHide reports whether text starts with what SQLite takes for a name, and others for a string's start.
func bracketsHide(text string) bool {
	n := find(text, "]")
	return n < 0 || opensAnything(text[1:n])
}

// opensAnything reports whether text, read as SQL, might open a string or a comment.
func opensAnything(text string) bool {
	for i := range len(text) {
		var following byte
		if i+1 < len(text) {
			following = text[i+1]
		}
		switch c := text[i]; {
		case c == '\'' || c == '"' || c == '`' || c == '\\' || c == '#' || c == '[':
			return true
		case (c == '$' && !isDigit(following)) || (c == '-' && following == '-') || (c == '/' && following == '*'):
			return true
		}
	}
	return false
}

// find is strings.Index, which runtime/trace cannot import.
func find(text, part string) int {
	for i := 0; i+len(part) <= len(text); i++ {
		if text[i] == part[0] && text[i:i+len(part)] == part {
			return i
		}
	}
	return -1
}

func trimFirst(text string, c byte) string {
	if text != "" && text[0] == c {
		return text[1:]
	}
	return text
}

func countDigits(text string) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return c-'0' < 10 }

// isLetter reports whether a name may start with c.
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 }
