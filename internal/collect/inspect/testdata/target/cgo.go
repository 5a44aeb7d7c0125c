//go:build cgo

package main

// #include <stdint.h>
// void callBackOnThread(uintptr_t handle);
// void sleepInC(void);
// void stickInKernel(void);
import "C"

import (
	"runtime/cgo"
	"time"
)

func init() {
	otherWakers = append(otherWakers,
		func(c chan int) { C.sleepInC(); close(c) },
		func(c chan int) { C.callBackOnThread(C.uintptr_t(cgo.NewHandle(c))); <-calledBack })
	modes["stick"] = func() { go C.stickInKernel() }
}

var calledBack = make(chan bool)

//export fromC
func fromC(handle C.uintptr_t) {
	c := cgo.Handle(handle).Value().(chan int)
	cgo.Handle(handle).Delete()
	calledBack <- true
	time.Sleep(time.Hour)
	close(c)
}
