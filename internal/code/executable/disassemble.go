package executable

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"
)

// maxFunctionBytes is far above what the compiler emits for one function.
const maxFunctionBytes = 64 << 20

// An Instruction is one machine instruction, in the syntax of Go's assembler.
type Instruction struct {
	Address uint64
	Size    int
	Text    string // "?" for bytes that the decoder does not know
}

// Disassemble returns a function's instructions, without the padding after them.
func (f *File) Disassemble(function Function) ([]Instruction, error) {
	if f.Arch == "" {
		return nil, fmt.Errorf("%s is for neither amd64 nor arm64: use go tool objdump", f.Path)
	}
	code := make([]byte, min(function.End-function.Entry, maxFunctionBytes))
	if n, err := f.image.text.ReadAt(code, int64(function.Entry-f.image.textAddress)); n == 0 || err != nil && err != io.EOF {
		return nil, fmt.Errorf("%s lacks the code of %s: name the binary that go build wrote", f.Path, function.Name)
	}
	decode, padding := f.decodeAMD64, "\xcc"
	if f.Arch == "arm64" {
		decode, padding = f.decodeARM64, "\x00"
	}
	end := len(code)
	for end > 0 && bytes.HasSuffix(code[:end], []byte(padding)) {
		end--
	}
	var instructions []Instruction
	for at := 0; at < end; {
		address := function.Entry + uint64(at)
		text, size := decode(code[at:], address)
		instructions = append(instructions, Instruction{address, size, text})
		at += size
	}
	return instructions, nil
}

func (f *File) decodeAMD64(code []byte, address uint64) (text string, size int) {
	instruction, err := x86asm.Decode(code, 64)
	if err != nil || instruction.Op == 0 {
		return "?", 1
	}
	return x86asm.GoSyntax(instruction, address, f.symbol), instruction.Len
}

func (f *File) decodeARM64(code []byte, address uint64) (text string, size int) {
	instruction, err := arm64asm.Decode(code)
	if err != nil {
		return "?", 4
	}
	return arm64asm.GoSyntax(instruction, address, f.symbol, nil), 4
}

func (f *File) symbol(address uint64) (name string, entry uint64) {
	function, _ := f.FunctionAt(address)
	return function.Name, function.Entry
}
