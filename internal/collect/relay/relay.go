// Package relay keeps a suspended lagwhy from harming the process that it traces.
//
// While nobody reads a trace from net/http/pprof, the runtime queues it in
// memory. That has no bound: stopping the trace waits for the reader too, so
// asking for few seconds does not help. Only closing the connection ends it, and
// a process that has had Ctrl-Z cannot. So the connection is handed to a second
// process, outside the terminal's session, which hangs up when the first stops reading.
package relay

import "errors"

// ErrUnread is what a relayed connection ends with if it was left unread for too long.
var ErrUnread = errors.New("lagwhy stopped reading")
