package main

import (
	"container/list"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// Each way of keeping memory holds count blocks: 2 MiB.
const count, blockSize = 512, 4096

//go:noinline
func block() []byte { return make([]byte, blockSize) }

type session struct {
	id     int
	server *service // leads back, and must not take the rest with it
	data   []byte
}

type store struct {
	mu   sync.Mutex
	byID map[int]*session
}

// A ticket leads to a catalog that all share, and that nothing else keeps.
type ticket struct{ catalog *archive }

type link struct {
	next *link
	data []byte
}

type tree struct {
	left, right *tree
	data        []byte
}

type shard struct {
	mu    sync.Mutex
	items map[int][]byte
}

type sizer interface{ size() int }

type archive struct{ pages [][]byte }

func (a *archive) size() int { return len(a.pages) }

type ring[T any] struct{ slots []T }

type service struct {
	sessions *store
	backend  sizer
	queue    chan []byte
	index    sync.Map
	recent   *list.List
	shards   [4]shard
	current  atomic.Pointer[archive]
	history  ring[*session]
}

type contextKey int

type guarded struct{ data []byte }

var (
	server    *service
	byName    map[string]int
	plain     map[int32][31]int32
	batches   [][]byte
	tickets   []ticket
	boxed     []any
	callbacks []func() int
	buffers   sync.Pool
	chain     *link
	root      *tree
	lineage   context.Context
	titles    []string
	roomy     []int64
	arena     []byte
	opaque    unsafe.Pointer
	secret    string
)

func keep() {
	runtime.MemProfileRate = 16 << 10
	server = &service{sessions: &store{byID: map[int]*session{}}, queue: make(chan []byte, count), recent: list.New()}
	byName, plain, lineage = map[string]int{}, map[int32][31]int32{}, context.Background()
	pages, current, hidden, catalog := new(archive), new(archive), new(archive), new(archive)
	j := &janitor{swept: map[int][]byte{}}
	for i := range server.shards {
		server.shards[i].items = map[int][]byte{}
	}
	for i := range count {
		server.sessions.byID[i] = newSession(i)
		server.queue <- block()
		server.index.Store(i, block())
		server.recent.PushBack(block())
		server.shards[i%4].items[i] = block()
		server.history.slots = append(server.history.slots, &session{data: block()})
		pages.pages = append(pages.pages, block())
		current.pages = append(current.pages, block())
		hidden.pages = append(hidden.pages, block())
		catalog.pages, tickets = append(catalog.pages, block()), append(tickets, ticket{catalog})
		byName[text(i)] = i
		batches = append(batches, block())
		boxed = append(boxed, guarded{block()})
		callbacks = append(callbacks, measure(block()))
		chain = &link{chain, block()}
		lineage = context.WithValue(lineage, contextKey(i), block())
		titles = append(titles, text(i)[:16])
		time.AfterFunc(time.Hour, expire(block()))
		j.swept[i] = block()
		for n := range 16 { // 8,192 entries take 16,384 slots in both kinds of map
			plain[int32(16*i+n)] = [31]int32{}
		}
		watched = append(watched, finalized(block()))
	}
	server.backend, opaque = pages, unsafe.Pointer(hidden)
	server.current.Store(current)
	root = grow(count)
	roomy = make([]int64, 1000, count*blockSize/8)
	arena = make([]byte, count*blockSize)
	secret = string(append([]byte("hunter"), "2-of-the-heap"...))
	go holdInFrame()
	go holdOnStack()
	go holdInDefers()
	go j.run()
	afterGC = append(afterGC, func() {
		for _, b := range pooled {
			buffers.Put(b)
		}
		pooled = nil
	})
	for range count {
		pooled = append(pooled, &guarded{block()})
	}
}

var (
	pooled  []*guarded
	watched []*link
)

//go:noinline
func newSession(id int) *session {
	return &session{id: id, server: server, data: make([]byte, blockSize)}
}

func text(i int) string {
	b := block()
	b[0], b[1] = byte(i), byte(i>>8)
	return string(b)
}

//go:noinline
func measure(data []byte) func() int { return func() int { return len(data) + int(data[0]) } }

//go:noinline
func expire(data []byte) func() { return func() { clear(data) } }

// finalized returns an object whose finalizer alone keeps data.
//
//go:noinline
func finalized(data []byte) *link {
	l := new(link)
	runtime.SetFinalizer(l, func(*link) { clear(data) })
	return l
}

func grow(n int) *tree {
	if n == 0 {
		return nil
	}
	return &tree{grow(n / 2), grow(n - 1 - n/2), block()}
}

func holdInFrame() {
	var pending [][]byte // declares pending
	for range count {
		pending = append(pending, block())
	}
	time.Sleep(time.Hour)
	clear(pending)
}

// holdOnStack has a map that does not escape, to which DWARF gives no place.
func holdOnStack() {
	seen := map[int][]byte{}
	for i := range count {
		seen[i] = block()
	}
	for len(seen) > 0 {
		time.Sleep(time.Hour)
	}
}

type janitor struct {
	rounds int
	swept  map[int][]byte
}

//go:noinline
func (j *janitor) run() {
	for ; ; j.rounds++ {
		time.Sleep(time.Hour)
	}
}

func holdInDefers() {
	for range count {
		defer expire(block())()
	}
	time.Sleep(time.Hour)
}
