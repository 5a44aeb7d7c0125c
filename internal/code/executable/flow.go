package executable

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"
)

// A Transfer says where an instruction sends control.
type Transfer uint8

// The transfers.
const (
	Next Transfer = iota
	Branch
	Jump
	Call
	Return
)

// A Step is one instruction, as far as the flow of control goes.
type Step struct {
	Address  uint64
	Transfer Transfer
	Target   uint64 // 0 unless the instruction holds it
}

// Flow returns a function's instructions. It fails unless it is sure where each
// begins: a breakpoint in the middle of one would corrupt the program.
func (f *File) Flow(function Function) ([]Step, error) {
	code := make([]byte, min(function.End-function.Entry, maxFunctionBytes))
	n, err := f.image.text.ReadAt(code, int64(function.Entry-f.image.textAddress))
	if f.Arch == "" || n == 0 || err != nil && err != io.EOF {
		return nil, fmt.Errorf("the binary has no amd64 or arm64 code for %s", function.Name)
	}
	unsure := func(address uint64) error {
		return fmt.Errorf("%s has an instruction at %#x that lagwhy cannot decode", function.Name, address)
	}
	decode := stepAMD64
	if f.Arch == "arm64" {
		decode = stepARM64
	}
	var steps []Step
	starts := map[uint64]bool{}
	for at := 0; at < n; {
		address := function.Entry + uint64(at)
		if code[at] == 0xcc && f.Arch == "amd64" && len(bytes.Trim(code[at:n], "\xcc")) == 0 {
			break // padding
		}
		step, size := decode(code[at:n], address)
		if size == 0 {
			return nil, unsure(address)
		}
		steps, starts[address], at = append(steps, step), true, at+size
	}
	for _, step := range steps {
		if step.Target >= function.Entry && step.Target < function.End && !starts[step.Target] {
			return nil, unsure(step.Target)
		}
	}
	return steps, nil
}

func stepAMD64(code []byte, address uint64) (Step, int) {
	step := Step{Address: address}
	if code[0] == 0xc4 || code[0] == 0xc5 {
		return step, vexLength(code)
	}
	instruction, err := x86asm.Decode(code, 64)
	if err != nil || instruction.Op == 0 {
		return step, 0
	}
	if relative, ok := instruction.Args[0].(x86asm.Rel); ok {
		step.Transfer, step.Target = Branch, address+uint64(int64(instruction.Len)+int64(relative))
	}
	switch instruction.Op {
	case x86asm.JMP:
		step.Transfer = Jump
	case x86asm.CALL:
		step.Transfer = Call
	case x86asm.RET:
		step.Transfer = Return
	}
	return step, instruction.Len
}

// vexLength measures the instructions that GOAMD64=v3 adds, not all of which the decoder knows. It returns 0 if it cannot.
func vexLength(code []byte) int {
	const escape0F, escape0F3A, zeroUpper, move = 1, 3, 0x77, 0x8b
	opcodeAt, table := 2, byte(escape0F)
	if code[0] == 0xc4 && len(code) > 1 {
		opcodeAt, table = 3, code[1]&0x1f
	}
	if len(code) <= opcodeAt || table < escape0F || table > escape0F3A {
		return 0
	}
	opcode := code[opcodeAt]
	if table == escape0F && opcode == zeroUpper {
		return opcodeAt + 1
	}
	// The operands are encoded as those of any other instruction.
	plain, err := x86asm.Decode(append([]byte{move}, code[opcodeAt+1:min(len(code), opcodeAt+8)]...), 64)
	if err != nil || plain.Op == 0 {
		return 0
	}
	if table == escape0F3A || table == escape0F && bytes.IndexByte([]byte{0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6}, opcode) >= 0 {
		return opcodeAt + plain.Len + 1 // an immediate byte
	}
	return opcodeAt + plain.Len
}

// stepARM64 takes an instruction that it does not know for one that goes on to the next. All have one size.
func stepARM64(code []byte, address uint64) (Step, int) {
	step := Step{Address: address}
	instruction, err := arm64asm.Decode(code)
	if err != nil {
		return step, 4
	}
	switch _, conditional := instruction.Args[0].(arm64asm.Cond); instruction.Op {
	case arm64asm.RET:
		step.Transfer = Return
	case arm64asm.BL, arm64asm.BLR:
		step.Transfer = Call
	case arm64asm.B, arm64asm.BR:
		if step.Transfer = Jump; conditional {
			step.Transfer = Branch
		}
	case arm64asm.CBZ, arm64asm.CBNZ, arm64asm.TBZ, arm64asm.TBNZ:
		step.Transfer = Branch
	}
	for _, argument := range instruction.Args {
		if relative, ok := argument.(arm64asm.PCRel); ok && step.Transfer != Next {
			step.Target = address + uint64(relative)
		}
	}
	return step, 4
}
