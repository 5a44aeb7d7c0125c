package record

import (
	"context"
	"sync"
	"unsafe"
)

// The analysis knows these categories, and saving a capture keeps their messages.
const (
	callCategory  = "lagwhy.call"
	routeCategory = "lagwhy.route"
)

const (
	// maxLabel bounds a message, in bytes.
	maxLabel = 512
	// andMore follows the first of several calls that are sent together.
	andMore  = "; …"
	ellipsis = "…"
)

// On reports whether a trace is being written. While none is, a hook costs this call alone.
func On() bool { return IsEnabled() }

// HTTP labels a request that is about to be sent.
func HTTP(method, host string) {
	if method == "" {
		method = "GET"
	}
	newMessage().add("http ").add(method).add(" ").add(host).log(callCategory)
}

// GRPC labels a call of a method, named as /package.Service/Method.
func GRPC(method string) { newMessage().add("grpc ").add(method).log(callCategory) }

// Redis labels a command, which is the first of a pipeline if there are more.
func Redis(command string, more bool) {
	m := newMessage().add("redis ")
	if isCommandName(command) {
		for i := range len(command) {
			m.text = append(m.text, upper(command[i]))
		}
	} else {
		m.add("?") // perhaps a whole command line, or a key
	}
	if more {
		m.add(andMore)
	}
	m.log(callCategory)
}

func isCommandName(text string) bool {
	const longest = 32
	for i := range len(text) {
		if c := upper(text[i]); (c < 'A' || c > 'Z') && c != '.' && c != '_' {
			return false
		}
	}
	return text != "" && len(text) <= longest
}

// Route labels the request that this goroutine serves. Its patterns are those that
// matched, from the outermost router in. An empty one means that none did.
func Route(method string, patterns ...string) {
	if len(patterns) == 0 || patterns[len(patterns)-1] == "" {
		return
	}
	m := newMessage()
	// Any other method is whatever a client chose to send.
	switch method {
	case "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE":
		if !namesMethod(patterns[0]) {
			m.add(method).add(" ")
		}
	}
	start := len(m.text)
	for _, mount := range patterns[:len(patterns)-1] {
		m.add(trimLast(trimLast(mount, '*'), '/'))
	}
	if last := patterns[len(patterns)-1]; last != "/" || len(m.text) == start {
		m.add(last)
	}
	m.log(routeCategory)
}

// namesMethod reports whether a pattern starts with one, as ServeMux allows.
func namesMethod(pattern string) bool {
	for i := 0; i < len(pattern) && pattern[i] != '/'; i++ {
		if pattern[i] == ' ' || pattern[i] == '\t' {
			return true
		}
	}
	return false
}

func trimLast(text string, c byte) string {
	if text != "" && text[len(text)-1] == c {
		return text[:len(text)-1]
	}
	return text
}

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

// A message is a label in the making. Its memory is reused, so that labels add
// nothing to the garbage that the program is judged by.
type message struct{ text []byte }

var spareMessages = sync.Pool{New: func() any { return &message{make([]byte, 0, maxLabel)} }}

func newMessage() *message {
	m := spareMessages.Get().(*message)
	m.text = m.text[:0]
	return m
}

func (m *message) add(text string) *message {
	m.text = append(m.text, text...)
	return m
}

// shorten takes out the middle of a long message: a query's table and conditions come after its columns.
func (m *message) shorten() {
	if len(m.text) <= maxLabel {
		return
	}
	head := (maxLabel - len(ellipsis)) / 2
	tail := len(m.text) - head
	for head > 0 && continuesRune(m.text[head]) {
		head--
	}
	for tail < len(m.text) && continuesRune(m.text[tail]) {
		tail++
	}
	m.text = append(append(m.text[:head], ellipsis...), m.text[max(tail, head+len(ellipsis)):]...)
}

func continuesRune(c byte) bool { return c&0xC0 == 0x80 }

// log writes the message to the trace, which copies it, and gives m up.
func (m *message) log(category string) {
	m.shorten()
	// The call's own context could only name a task, and may be slow to ask, or nil.
	Log(context.Background(), category, unsafe.String(unsafe.SliceData(m.text), len(m.text)))
	spareMessages.Put(m)
}
