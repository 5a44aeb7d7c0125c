package image

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/lagwhy/lagwhy/internal/base/units"
	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
	"github.com/lagwhy/lagwhy/internal/format/host"
)

// A room holds the copy: anonymous memory, or a mapped file that never has a
// name. The kernel frees either when lagwhy ends, however it ends.
type room struct{ data []byte }

func (r *room) close() error {
	if r == nil {
		return nil
	}
	return unix.Munmap(r.data)
}

// Reserve makes room for a copy of about size bytes, and leaves working bytes of
// memory for reading it. Of free bytes of memory it takes at most three quarters,
// since the process may share them. If they would not hold the copy it goes to
// the disk under folder. If that would not either, the error says so.
func (p *Process) Reserve(size, working, free uint64, folder string) (onDisk bool, err error) {
	usable, grown := free/4*3, size+size/8+16<<20 // the process allocates until it is stopped
	switch {
	case working > usable:
		return false, fmt.Errorf("the walk needs %s of memory, and %s is free: run lagwhy outside the process's container, or inspect a core from gcore elsewhere",
			bytesOf(working), bytesOf(free))
	case working+grown <= usable:
		p.room, err = roomInMemory(min(2*grown+64<<20, usable-working))
	default:
		onDisk = true
		if p.room, err = roomOnDisk(grown, folder); err != nil {
			err = fmt.Errorf("the copy needs %s, %s of memory is free, and %s %w: name a folder on a disk with --scratch",
				bytesOf(grown), bytesOf(free), folder, err)
		}
	}
	if err != nil {
		return false, err
	}
	_ = unix.Madvise(p.room.data, unix.MADV_DONTDUMP) // keeps the copy out of any core of lagwhy's
	// Faulting pages in costs more than copying to them, so it is done before the pause.
	for i := 0; i < min(int(size+size/64), len(p.room.data)); i += pageSize {
		p.room.data[i] = 0
	}
	return onDisk, nil
}

func bytesOf(n uint64) string { return units.Bytes(float64(n)) }

func roomInMemory(size uint64) (*room, error) {
	data, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("cannot set %s of memory aside for the copy: %w", bytesOf(size), err)
	}
	_ = unix.Madvise(data, unix.MADV_HUGEPAGE) // only for speed
	return &room{data}, nil
}

// roomOnDisk returns errors that read on from the folder's name.
func roomOnDisk(size uint64, folder string) (*room, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(folder, &disk); err != nil {
		return nil, fmt.Errorf("cannot be used (%w)", err)
	}
	if kind := uint32(disk.Type); kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC {
		return nil, errors.New("is itself in memory")
	}
	if free := disk.Bavail * uint64(disk.Bsize); size > free/4*3 {
		return nil, fmt.Errorf("has only %s free", bytesOf(free))
	}
	fd, err := unix.Open(folder, unix.O_TMPFILE|unix.O_RDWR|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot hold a file without a name (%w)", err)
	}
	defer unix.Close(fd)
	if err := unix.Fallocate(fd, 0, 0, int64(size)); err != nil {
		return nil, fmt.Errorf("cannot hold it (%w)", err)
	}
	data, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot hold it (%w)", err)
	}
	return &room{data}, nil
}

// FreeMemory returns the bytes that lagwhy could take before the machine, or one of its cgroups, runs out.
func FreeMemory() uint64 {
	free := uint64(math.MaxUint64)
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if info, err := fs.Meminfo(); err == nil && info.MemAvailableBytes != nil {
			free = *info.MemAvailableBytes
		}
	}
	var reading bytes.Buffer
	_ = agent.Host{PID: os.Getpid()}.Record(&reading, 0, func(time.Duration) bool { return false }) // nothing read is no limit
	if counters, err := host.Read(&reading); err == nil {
		for _, limit := range counters.Memory {
			free = min(free, uint64(max(limit.Bytes-limit.Used.Last(), 0)))
		}
	}
	return free
}
