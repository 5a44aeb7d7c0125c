package main

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const blockSize = 512

// A journal makes documents durable. One goroutine cuts each into blocks, a
// second seals them, and a third writes them.
type journal struct {
	uploads   chan upload
	file      *os.File
	syncsOnce bool // for each document, where the fault is to do so for each block
}

type upload struct {
	data []byte
	done chan error
}

type block struct {
	data []byte
	done chan error // set in a document's last
}

func openJournal(syncsOnce bool) *journal {
	j := &journal{make(chan upload, 32), service.ScratchFile(), syncsOnce}
	cut, sealed := make(chan block, 64), make(chan block, 64)
	go cutBlocks(j.uploads, cut)
	go sealBlocks(cut, sealed)
	go j.writeBlocks(sealed)
	return j
}

func (j *journal) store(ctx context.Context, data []byte) error {
	done := make(chan error, 1)
	j.uploads <- upload{data, done}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func cutBlocks(uploads <-chan upload, cut chan<- block) {
	for u := range uploads {
		for ; len(u.data) > blockSize; u.data = u.data[blockSize:] {
			cut <- block{data: u.data[:blockSize]}
		}
		cut <- block(u)
	}
}

func sealBlocks(cut <-chan block, sealed chan<- block) {
	for b := range cut {
		b.data = binary.BigEndian.AppendUint32(slices.Clip(b.data), crc32.ChecksumIEEE(b.data))
		sealed <- b
	}
}

func (j *journal) writeBlocks(sealed <-chan block) {
	var pending []byte
	var err error // a journal that has failed stays failed
	for b := range sealed {
		pending = append(pending, b.data...)
		if b.done == nil && j.syncsOnce {
			continue
		}
		if err == nil {
			err = j.flush(pending)
		}
		if pending = pending[:0]; b.done != nil {
			b.done <- err
		}
	}
}

func (j *journal) flush(data []byte) error {
	if _, err := j.file.Write(data); err != nil {
		return err
	}
	return j.file.Sync()
}
