package inspect

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/image"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
)

// binaries are the files that a program is read from. They stay mapped until close.
type binaries struct {
	free  uint64 // bytes of memory
	files []*image.File
}

// find returns the program that ran in memory. own is where it should be, and
// given what the user has named: the same build, or one that lends its DWARF.
func (b *binaries) find(memory image.Image, own, given string) (*program.Program, error) {
	ran := func(p *program.Program) bool { return p.Matches(memory.Read, memory.Entry()-p.Entry) }
	if given == "" {
		p, err := b.open(own)
		if err == nil && !ran(p) {
			err = fmt.Errorf("%s is not the build that ran: name that with --binary", own)
		}
		return p, err
	}
	named, err := b.open(given)
	if err != nil || ran(named) {
		return named, err
	}
	if p, err := b.open(own); err == nil && ran(p) && p.Debug == nil && p.Borrow(named) {
		return p, nil
	}
	return nil, fmt.Errorf("%s is not the build that ran: name that very file, or for a stripped one a build that differs only by lacking -s -w", given)
}

func (b *binaries) open(path string) (*program.Program, error) {
	file, err := image.OpenFile(path)
	if err != nil {
		return nil, fmt.Errorf("its program, %s, %w: name that with --binary", path, err)
	}
	b.files = append(b.files, file)
	p, err := program.Open(file.Data, b.free)
	if err != nil {
		return nil, fmt.Errorf("its program, %s, %w", path, err)
	}
	return p, nil
}

func (b *binaries) close() {
	for _, file := range b.files {
		file.Close()
	}
}
