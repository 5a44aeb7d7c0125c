// Package record writes labels into the execution trace. It is the code that
// the hooks of package labels call, and it runs only in the user's program.
//
// Its other files are compiled into that program's runtime/trace, each
// top-level name behind a prefix. So they may import only what runtime/trace
// imports, and use only Go 1.22. Hooks can call the exported functions, whose
// signatures use no type of this package, and which keep none of their arguments.
package record

import "runtime/trace"

// These stand for what the other files find beside them in runtime/trace.
var (
	IsEnabled = trace.IsEnabled
	Log       = trace.Log
)
