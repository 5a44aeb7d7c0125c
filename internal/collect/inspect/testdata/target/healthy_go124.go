//go:build go1.24

package main

import (
	"iter"
	"runtime"
	"time"
	"weak"
)

func init() {
	otherWakers = append(otherWakers,
		func(c chan int) {
			l := new(link)
			runtime.AddCleanup(l, func(c chan int) { close(c) }, c)
			kept.Store("cleaned", l)
		},
		func(c chan int) { // queued, where cleanups share the finalizers' goroutine or theirs is busy
			for range 8 {
				runtime.AddCleanup(new(link), time.Sleep, time.Hour)
			}
			runtime.GC()
			runtime.AddCleanup(new(link), func(c chan int) { close(c) }, c)
		},
		func(c chan int) {
			p := &pipeline{results: c}
			kept.Store("weak", weak.Make(p))
			<-p.results
			runtime.KeepAlive(p)
		},
		func(c chan int) {
			next, _ := iter.Pull(func(yield func(int) bool) { yield(1); close(c) })
			next()
			kept.Store("pull", next)
		})
}
