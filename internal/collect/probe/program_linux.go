package probe

import (
	"runtime"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/code/executable"
)

// The kernel's state.
type tables struct {
	counters *ebpf.Map // one value of that type
	inFlight *ebpf.Map // from a goroutine and a depth in its stack, to a start and an argument
	finished *ebpf.Map // a ring of events
}

type counters struct {
	Calls, Returns uint64
}

// An event is a call that has returned.
type event struct {
	Start, Argument, End, Caller uint64
}

// Places in a program's own stack.
const (
	atEvent    = -32
	atStart    = atEvent
	atArgument = atEvent + 8
	atEnd      = atEvent + 16
	atCaller   = atEvent + 24
	atKey      = -48
	atDepth    = atKey + 8
	atScratch  = -56
)

// The registers that calls preserve.
const (
	userRegisters = asm.R6
	userStack     = asm.R7
)

// An architecture gives offsets in the kernel's pt_regs.
type architecture struct {
	general          []int16 // by DWARF number
	goroutine, stack int16
	link             int16 // 0 where a call pushes its return address
}

var machine = map[string]architecture{
	"amd64": {general: []int16{80, 96, 88, 40, 104, 112, 32, 152, 72, 64, 56, 48, 24, 16, 8, 0}, goroutine: 8, stack: 152},
	"arm64": {general: []int16{0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120}, goroutine: 28 * 8, stack: 31 * 8, link: 30 * 8},
}[runtime.GOARCH]

func pointer(to asm.Register, at int32) asm.Instructions {
	return asm.Instructions{asm.Mov.Reg(to, asm.RFP), asm.Add.Imm(to, at)}
}

// readUser copies the word at base+offset in the process to the program's stack. The process is never written to.
func readUser(at int32, base asm.Register, offset int32) asm.Instructions {
	return slices.Concat(
		asm.Instructions{asm.Mov.Reg(asm.R3, base), asm.Add.Imm(asm.R3, offset), asm.Mov.Imm(asm.R2, 8)},
		pointer(asm.R1, at), asm.Instructions{asm.FnProbeReadUser.Call()},
	)
}

func onCall(m *ebpf.Map, function asm.BuiltinFunc) asm.Instructions {
	return append(pointer(asm.R2, atKey), asm.LoadMapPtr(asm.R1, m.FD()), function.Call())
}

func (t tables) count(offset int16) asm.Instructions {
	add := asm.StoreXAdd(asm.R1, asm.R2, asm.DWord)
	add.Offset = offset
	return asm.Instructions{asm.LoadMapValue(asm.R1, t.counters.FD(), 0), asm.Mov.Imm(asm.R2, 1), add}
}

// identify names the call by its goroutine and its distance from the top of that
// one's stack. Neither changes when the goroutine changes threads or its stack
// moves, and recursive calls differ. A call that panics leaves nothing in the next one's way.
func identify() asm.Instructions {
	const stackHigh = 8 // in the runtime's g, whose start cgo and the compiler rely on
	return slices.Concat(
		asm.Instructions{
			asm.LoadMem(userStack, userRegisters, machine.stack, asm.DWord),
			asm.LoadMem(asm.R1, userRegisters, machine.goroutine, asm.DWord),
			asm.StoreMem(asm.RFP, atKey, asm.R1, asm.DWord),
		},
		readUser(atDepth, asm.R1, stackHigh),
		asm.Instructions{
			asm.LoadMem(asm.R1, asm.RFP, atDepth, asm.DWord),
			asm.Sub.Reg(asm.R1, userStack),
			asm.StoreMem(asm.RFP, atDepth, asm.R1, asm.DWord),
		},
	)
}

// loadArgument leaves the argument in R1. The bits above a small integer hold rubbish.
func loadArgument(n *executable.Number) (code asm.Instructions) {
	switch {
	case n == nil:
		return asm.Instructions{asm.Mov.Imm(asm.R1, 0)}
	case n.OnStack:
		offset := int32(n.Offset)
		if machine.link == 0 {
			offset += 8
		}
		code = append(readUser(atScratch, userStack, offset), asm.LoadMem(asm.R1, asm.RFP, atScratch, asm.DWord))
	default:
		code = asm.Instructions{asm.LoadMem(asm.R1, userRegisters, machine.general[n.Register%len(machine.general)], asm.DWord)}
	}
	unused, extend := int32(64-8*n.Size), asm.RSh
	if n.Signed {
		extend = asm.ArSh
	}
	return append(code, asm.LSh.Imm(asm.R1, unused), extend.Imm(asm.R1, unused))
}

// enter reads the clock as late as it can, and leave as early, to keep the probes' own time out.
func (t tables) enter(in instance) asm.Instructions {
	flags := ebpf.UpdateAny
	if in.loops {
		flags = ebpf.UpdateNoExist
	}
	return slices.Concat(
		identify(), loadArgument(in.argument),
		asm.Instructions{
			asm.StoreMem(asm.RFP, atArgument, asm.R1, asm.DWord),
			asm.FnKtimeGetNs.Call(),
			asm.StoreMem(asm.RFP, atStart, asm.R0, asm.DWord),
			asm.Mov.Imm(asm.R4, int32(flags)),
		},
		pointer(asm.R3, atStart), onCall(t.inFlight, asm.FnMapUpdateElem),
		asm.Instructions{asm.JNE.Imm(asm.R0, 0, "done")},
		t.count(0),
	)
}

func (t tables) leave() asm.Instructions {
	const eventSize = -atEvent
	caller := readUser(atCaller, userStack, 0)
	if machine.link != 0 {
		caller = asm.Instructions{asm.LoadMem(asm.R1, userRegisters, machine.link, asm.DWord), asm.StoreMem(asm.RFP, atCaller, asm.R1, asm.DWord)}
	}
	return slices.Concat(
		asm.Instructions{asm.FnKtimeGetNs.Call(), asm.StoreMem(asm.RFP, atEnd, asm.R0, asm.DWord)},
		identify(), onCall(t.inFlight, asm.FnMapLookupElem),
		asm.Instructions{
			asm.JEq.Imm(asm.R0, 0, "done"), // it began before the probes
			asm.LoadMem(asm.R1, asm.R0, 0, asm.DWord), asm.StoreMem(asm.RFP, atStart, asm.R1, asm.DWord),
			asm.LoadMem(asm.R1, asm.R0, 8, asm.DWord), asm.StoreMem(asm.RFP, atArgument, asm.R1, asm.DWord),
		},
		onCall(t.inFlight, asm.FnMapDeleteElem), t.count(8), caller, pointer(asm.R2, atEvent),
		asm.Instructions{
			asm.LoadMapPtr(asm.R1, t.finished.FD()), asm.Mov.Imm(asm.R3, eventSize),
			asm.Mov.Imm(asm.R4, unix.BPF_RB_NO_WAKEUP), // the reader comes by on a timer, which costs the process nothing
			asm.FnRingbufOutput.Call(),
		},
	)
}

func load(parts ...asm.Instructions) (*ebpf.Program, error) {
	return ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "lagwhy_probe", Type: ebpf.Kprobe,
		License: "Dual MIT/GPL", // the kernel lets no other kind of program read a process's memory
		Instructions: slices.Concat(
			asm.Instructions{asm.Mov.Reg(userRegisters, asm.R1)}, slices.Concat(parts...),
			asm.Instructions{asm.Mov.Imm(asm.R0, 0).WithSymbol("done"), asm.Return()},
		),
	})
}
