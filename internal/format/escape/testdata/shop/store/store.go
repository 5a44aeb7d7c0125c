// Package store allocates in each of the ways that the compiler can explain.
// A comment that starts with "want" holds words of the explanation for its line.
package store

import (
	"fmt"
	"io"
	"strings"
)

type Item struct {
	Name  string
	Price int
}

type Store struct {
	last  *Item
	items map[string]*Item
	all   []*Item
	queue chan *Item
	each  func() int
}

var Latest *Item

//go:noinline
func Debug(format string, args ...any) {
	if Latest == nil {
		fmt.Printf(format, args...)
	}
}

func Log(price int) {
	Debug("price %d", price) // want price is passed as ...any to Debug
}

func Print(w io.Writer, name string) {
	fmt.Fprintf(w, "%s", name) // want name is passed as ...any to fmt.Fprintf
}

func Both(item Item, n int) {
	Debug("%s %d %d", item.Name, item.Price, n) // want item.Name, item.Price and n are passed as ...any to Debug
}

func Line(name string) {
	fmt.Println(name) // want name is passed as ...any to fmt.Println
}

func New(name string) *Item {
	return &Item{Name: name} // want &Item{...} is returned
}

func Local() *Item {
	var item Item // want the address of item is returned
	item.Price = 1
	return &item
}

func (s *Store) Counter() {
	count := 0            // want count is captured by a closure
	s.each = func() int { // want the closure is stored in s.each
		count++
		return count
	}
}

func Spawn(done chan int, n int) {
	go func() { done <- n }() // want go statement
}

func Large(i int) byte {
	buffer := make([]byte, 1<<20) // want too large for the stack
	buffer[i] = 1
	return buffer[0]
}

func Sized(n int) byte {
	buffer := make([]byte, n) // want size that is not known at compile time
	buffer[n/2] = 1
	return buffer[0]
}

func (s *Store) Keep(name string) {
	s.last = &Item{Name: name}             // want is stored in s.last
	s.items[name] = &Item{}                // want is stored in s.items[name]
	s.all = append(s.all, &Item{Price: 1}) // want is appended to s.all
	s.queue <- &Item{Price: 2}             // want is sent on a channel
	Latest = &Item{Price: 3}               // want is stored in Latest
}

func Read(r io.Reader) int {
	buffer := make([]byte, 512) // want is passed to r.Read
	n, _ := r.Read(buffer)
	return n
}

func Box(price int) any {
	return price // want price is converted to an interface and returned
}

func Text(data []byte) string {
	return string(data) // want string(data) is returned
}

func Join(a, b string) string {
	return a + b // want a + b is returned
}

func Repeat(word string) (all string) {
	all += word + "," // want is stored in all, which outlives it
	return
}

func Stays(name string) int {
	item := &Item{Name: name} // want nothing
	return len(item.Name)
}

func Constant() {
	Debug("%s", "fixed") // want nothing
}

func Inlined(s *Store) {
	s.last = New("x") // want is stored in s.last
}

func Build(name string) string {
	var text strings.Builder
	text.WriteString(name)
	return text.String()
}

func Grow(n int) int {
	var list []int
	for i := range n {
		list = append(list, i) // want append
	}
	return len(list)
}

func Loop(n int) int {
	var last *Item
	for i := range n {
		last = &Item{Price: i} // want outlives
	}
	return last.Price
}

func Deferred(n int) {
	for i := range n {
		defer func() { Latest.Price = i }() // want defer
	}
}

func Pointer[T any](value T) *T { // want the address of value is returned
	return &value
}

var Price = Pointer(3)
