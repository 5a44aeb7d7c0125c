// Package image gives the memory and registers of a running process, or of a core file.
package image

import (
	"debug/elf"
	"encoding/binary"
)

// An Image is an address space. It is not safe for concurrent use. The bytes that
// it returns are read-only, and valid until it is closed.
type Image interface {
	// Read returns size bytes at address, or nil if it cannot read them all.
	Read(address, size uint64) []byte
	// Copy is Read for bulk: it returns the bytes of each range, or an error.
	Copy(ranges []Range) ([][]byte, error)
	// Threads returns the threads whose registers are known.
	Threads() []Thread
	// Entry returns the address of the executable's entry point, which places one that is position-independent.
	Entry() uint64
	// Now returns the process's monotonic clock in nanoseconds, or 0 if it is not known.
	Now() int64
}

// A Range is a run of addresses.
type Range struct{ Start, Size uint64 }

// A Thread is the registers of one thread.
type Thread struct {
	PC, SP, LR uint64
	Words      []uint64 // every register, since any may hold a pointer
}

// newThread reads the kernel's user_regs_struct.
func newThread(machine elf.Machine, registers []byte) (Thread, bool) {
	switch w := Words(registers); {
	case machine == elf.EM_X86_64 && len(w) >= 27:
		return Thread{PC: w[16], SP: w[19], Words: w[:27]}, true
	case machine == elf.EM_AARCH64 && len(w) >= 34:
		return Thread{PC: w[32], SP: w[31], LR: w[30], Words: w[:34]}, true
	}
	return Thread{}, false
}

// Words decodes data as 64-bit words.
func Words(data []byte) []uint64 {
	words := make([]uint64, len(data)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return words
}

// entryOf finds AT_ENTRY in an auxiliary vector.
func entryOf(auxv []byte) uint64 {
	const atEntry = 9
	for w := Words(auxv); len(w) >= 2; w = w[2:] {
		if w[0] == atEntry {
			return w[1]
		}
	}
	return 0
}
