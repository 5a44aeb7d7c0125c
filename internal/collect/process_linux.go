package collect

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// identify finds the target's process on this machine, and reads what /proc knows of it.
// arguments is the target's own account of its command line, or nil.
func (c *collection) identify(arguments []string) error {
	if c.Exited != nil || c.Target.tunnel {
		return nil // whoever started it, or made the tunnel, describes it
	}
	if c.PID != 0 {
		process, err := procfs.NewProc(c.PID)
		if err != nil {
			return fmt.Errorf("--pid %d: there is no such process on this machine", c.PID)
		}
		if own, _ := process.CmdLine(); arguments != nil && !sameCommand(own, arguments) {
			return fmt.Errorf("--pid %d is not the program that answers at %s, which is %s: correct it or leave it out", c.PID, c.Target, c.capture.Name)
		}
		if err := c.describeFromProc(process); err != nil {
			c.miss("build information", "", fmt.Errorf("%w: run lagwhy as the service's user", err))
		}
		return nil
	}
	// The port's owner may be a proxy such as kubectl port-forward, so it must match the target's account.
	for _, process := range c.Target.owners() {
		own, _ := process.CmdLine()
		if sameCommand(own, arguments) || (c.offer.agent && len(own) > 0 && programName(own[0]) == c.capture.Name) {
			c.PID = process.PID
			_ = c.describeFromProc(process) // nobody asked for it
			break
		}
	}
	return nil
}

// wantsCPU reports whether a thread of the process is running, or waiting for a processor.
func wantsCPU(pid int) bool {
	threads, _ := procfs.AllThreads(pid)
	return slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		stat, err := thread.Stat()
		return err == nil && stat.State == "R"
	})
}

// sameCommand compares loosely at the end, where /proc drops empty arguments.
func sameCommand(own, told []string) bool {
	return len(own) > 0 && strings.Join(own, "\x00") == strings.TrimRight(strings.Join(told, "\x00"), "\x00")
}

func (c *collection) describeFromProc(process procfs.Proc) (err error) {
	if c.capture.Process.GoVersion != "" {
		return nil
	}
	if own, _ := process.CmdLine(); c.capture.Name == "" && len(own) > 0 {
		c.capture.Name = programName(own[0])
	}
	environment, _ := process.Environ() // without it the settings stay unknown
	c.capture.Process, err = DescribeProgram(fmt.Sprintf("/proc/%d/exe", process.PID), environment)
	return err
}

// owners returns the visible processes that listen at the target's address, if that is on this machine.
func (t *Target) owners() []procfs.Proc {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	var sockets []string
	if t.socket != "" {
		if table, err := proc.NetUNIX(); err == nil {
			for _, row := range table.Rows {
				if row.Path == t.socket {
					sockets = append(sockets, socketName(row.Inode))
				}
			}
		}
	} else if host := t.index.Hostname(); host == "localhost" || net.ParseIP(host).IsLoopback() {
		for socket, address := range listeners(proc) {
			sameHost := host == "localhost" || address.Addr().IsUnspecified() || address.Addr().String() == host
			if sameHost && strconv.Itoa(int(address.Port())) == t.index.Port() {
				sockets = append(sockets, socket)
			}
		}
	}
	if sockets == nil {
		return nil
	}
	all, _ := proc.AllProcs()
	return slices.DeleteFunc(all, func(process procfs.Proc) bool {
		open, _ := process.FileDescriptorTargets()
		return !slices.ContainsFunc(open, func(file string) bool { return slices.Contains(sockets, file) })
	})
}

// Listening returns the TCP addresses on which a process listens. It needs Linux.
func Listening(pid int) ([]netip.AddrPort, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	process, err := proc.Proc(pid)
	if err != nil {
		return nil, err
	}
	open, err := process.FileDescriptorTargets()
	var addresses []netip.AddrPort
	for socket, address := range listeners(proc) {
		if slices.Contains(open, socket) {
			addresses = append(addresses, address)
		}
	}
	slices.SortFunc(addresses, netip.AddrPort.Compare)
	return addresses, err
}

// listeners returns the listening TCP sockets, by the name that a descriptor's link has.
func listeners(proc procfs.FS) map[string]netip.AddrPort {
	const stateListen = 0x0a
	// Either family may be absent.
	four, _ := proc.NetTCP() //nolint:staticcheck // netlink would be one more dependency, and some sandboxes lack it
	six, _ := proc.NetTCP6() //nolint:staticcheck // likewise
	found := map[string]netip.AddrPort{}
	for _, row := range slices.Concat(four, six) {
		if ip, ok := netip.AddrFromSlice(row.LocalAddr); ok && row.St == stateListen {
			found[socketName(row.Inode)] = netip.AddrPortFrom(ip.Unmap(), uint16(row.LocalPort))
		}
	}
	return found
}

func socketName(inode uint64) string { return fmt.Sprintf("socket:[%d]", inode) }
