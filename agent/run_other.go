//go:build lagwhy_run && !unix

package agent

// closeOnExec has nothing to do: only on Unix is the program given an extra descriptor.
func closeOnExec(int) {}
