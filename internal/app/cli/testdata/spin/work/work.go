// Package work imports nothing, so building it with a new -pgo profile does not rebuild the standard library.
package work

func mix(x uint64) uint64 {
	return (x ^ x>>31) * 0x9e3779b97f4a7c15 // inlined work
}

//go:noinline
func Churn(x uint64, rounds int) uint64 {
	for range rounds {
		x = mix(mix(x))
	}
	return x
}
