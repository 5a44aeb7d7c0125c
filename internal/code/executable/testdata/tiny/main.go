package main

func triple(n int) int {
	return report(3 * n)
}

//go:noinline
func report(n int) int {
	println(n)
	return n
}

func main() {
	triple(5)
}
