// Withc spends its time in C.
package main

/*
#cgo CFLAGS: -O0 -fno-omit-frame-pointer
int spin_in_c(void) { int x = 0; for (int i = 0; i < 10000000; i++) x += i & 3; return x; }
*/
import "C"

import "fmt"

func main() {
	fmt.Println("ready")
	for {
		C.spin_in_c()
	}
}
