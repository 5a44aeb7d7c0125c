// Package watchdog keeps a suspended lagwhy from harming the process that it traces.
//
// While nobody reads a trace from net/http/pprof, the runtime queues it in
// memory. That has no bound: stopping the trace waits for the reader too, so
// asking for few seconds does not help. Only ending the connection does, and a
// process that has had Ctrl-Z cannot. So a second process, outside the terminal's
// session, shares the socket. It does nothing until the first stops telling it that it reads.
package watchdog

import "errors"

// ErrUnread is what a guarded connection ends with if it was left unread for too long.
var ErrUnread = errors.New("lagwhy stopped reading")
