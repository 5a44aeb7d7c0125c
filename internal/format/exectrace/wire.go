package exectrace

// The first byte of each record in formats 1.22 to 1.26. In the comments, the
// arguments follow; those of a thread's events come after a time difference.
const (
	wireBatch             = iota + 1 // generation, thread, time, size
	wireStacks                       // starts a batch of wireStack
	wireStack                        // ID, count, then for each frame: PC, function, file, line
	wireStrings                      // starts a batch of wireString
	wireString                       // ID, size, bytes
	wireSamples                      // starts a batch of wireSample
	wireSample                       // time, thread, processor, goroutine, stack
	wireFrequency                    // ticks a second
	wireGomaxprocs                   // count, stack
	wireProcStart                    // processor, sequence
	wireProcStop                     //
	wireProcSteal                    // processor, sequence, thread
	wireProcStatus                   // processor, status
	wireGoCreate                     // goroutine, its stack, stack
	wireGoCreateSyscall              // goroutine
	wireGoStart                      // goroutine, sequence
	wireGoDestroy                    //
	wireGoDestroySyscall             //
	wireGoStop                       // reason, stack
	wireGoBlock                      // reason, stack
	wireGoUnblock                    // goroutine, sequence, stack
	wireSyscallBegin                 // processor's sequence, stack
	wireSyscallEnd                   //
	wireSyscallEndBlocked            //
	wireGoStatus                     // goroutine, thread, status
	wirePauseBegin                   // reason, stack
	wirePauseEnd                     //
	wireGCActive                     // sequence
	wireGCBegin                      // sequence, stack
	wireGCEnd                        // sequence
	wireSweepActive                  // processor
	wireSweepBegin                   // stack
	wireSweepEnd                     // bytes swept, bytes reclaimed
	wireAssistActive                 // goroutine
	wireAssistBegin                  // stack
	wireAssistEnd                    //
	wireHeapAlloc                    // bytes
	wireHeapGoal                     // bytes
	wireLabel                        // string
	wireTaskBegin                    // task, parent, name, stack
	wireTaskEnd                      // task, stack
	wireRegionBegin                  // task, name, stack
	wireRegionEnd                    // task, name, stack
	wireLog                          // task, category, message, stack
	wireGoSwitch                     // goroutine, sequence
	wireGoSwitchDestroy              // goroutine, sequence
	wireGoCreateBlocked              // as wireGoCreate
	wireGoStatusStack                // as wireGoStatus, then its stack
	wireExperimentBatch              // one byte for the experiment, then as wireBatch
	wireSync                         // starts a batch of wireFrequency and wireClock
	wireClock                        // time difference, monotonic time, seconds, nanoseconds
	wireEndOfGeneration              // stands between batches

	// wireAllocations is the first of the nine events of GODEBUG=traceallocfree=1.
	wireAllocations = 128
)

// arity gives the number of arguments of each event that a thread can write,
// counting the time difference. It is 0 for any other byte.
var arity = [256]uint8{
	wireGomaxprocs: 3, wireProcStart: 3, wireProcStop: 1, wireProcSteal: 4, wireProcStatus: 3,
	wireGoCreate: 4, wireGoCreateSyscall: 2, wireGoCreateBlocked: 4, wireGoDestroy: 1, wireGoDestroySyscall: 1,
	wireGoStart: 3, wireGoStop: 3, wireGoBlock: 3, wireGoUnblock: 4, wireGoSwitch: 3, wireGoSwitchDestroy: 3,
	wireSyscallBegin: 3, wireSyscallEnd: 1, wireSyscallEndBlocked: 1, wireGoStatus: 4, wireGoStatusStack: 5,
	wirePauseBegin: 3, wirePauseEnd: 1, wireGCActive: 2, wireGCBegin: 3, wireGCEnd: 2,
	wireSweepActive: 2, wireSweepBegin: 2, wireSweepEnd: 3, wireAssistActive: 2, wireAssistBegin: 2, wireAssistEnd: 1,
	wireHeapAlloc: 2, wireHeapGoal: 2, wireLabel: 2,
	wireTaskBegin: 5, wireTaskEnd: 3, wireRegionBegin: 4, wireRegionEnd: 4, wireLog: 5,
	wireAllocations: 4, 4, 2, 3, 3, 2, 3, 3, 2,
}

// wireStates translates a goroutine's status.
var wireStates = [...]State{1: Runnable, 2: Running, 3: Syscall, 4: Waiting}

// The statuses of a processor.
const (
	procRunning = iota + 1
	procIdle
	procSyscall
	procAbandoned // in a system call on a thread that the trace does not name
)

const (
	maxBatchSize = 64 << 10
	// maxTime leaves room to add to any time. It is 146 years of uptime.
	maxTime = 1 << 62
	// padding zeros follow a batch in memory. They end every number, so a
	// record is read with no test for the end and checked once afterwards.
	padding = 16
)

// uvarint reads the number at b[i] of a padded batch, and returns the index after it.
func uvarint(b []byte, i int) (uint64, int) {
	v := uint64(b[i])
	if v >= 0x80 {
		v &= 0x7f
		for shift := uint(7); b[i] >= 0x80; shift += 7 {
			i++
			v |= uint64(b[i]&0x7f) << (shift & 63)
		}
	}
	return v, i + 1
}

// uvarints fills values from b[i], and returns the index after them.
func uvarints(b []byte, i int, values []uint64) int {
	for k := range values {
		values[k], i = uvarint(b, i)
	}
	return i
}

// A tickRate is the nanoseconds in one tick of the trace's clock.
type tickRate float64

// nanoseconds rounds as x/exp/trace does, so that times match go tool trace's.
func (r tickRate) nanoseconds(ticks uint64) int64 { return int64(float64(int64(ticks)) * float64(r)) }
