// Code generated from agent/host_files.go. DO NOT EDIT.

package agent

import (
	"bufio"
	"fmt"
	"os"
	"sort"
	"strings"
)

// mostLinks bounds the descriptors that one census looks at.
const mostLinks = 2048

// readHostFigures adds the figures that no file holds.
func readHostFigures(process string, into map[string]string) {
	// From Linux 6.2 the folder's size is the count, which takes no descriptor to read.
	if info, err := os.Stat(process + "/fd"); err == nil && info.Mode().Perm() == 0o500 && info.Size() > 0 {
		into["descriptors"] = fmt.Sprint(info.Size())
	} else if names, err := descriptors(process); err == nil {
		into["descriptors"] = fmt.Sprint(len(names))
	}
	if free, size, ok := diskSpace(process + "/cwd"); ok {
		into["disk"] = fmt.Sprintf("free %d\nsize %d\n", free, size)
	}
}

func descriptors(process string) ([]string, error) {
	folder, err := os.Open(process + "/fd")
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(-1)
}

// takeCensus adds the kinds of the open descriptors, and the queues of the
// process's own sockets. No file's name or peer's address is kept.
func takeCensus(process string, into map[string]string) {
	names, err := descriptors(process)
	if err != nil {
		return
	}
	kinds, own := map[string]int{}, map[string]bool{}
	// The first, among which are the listeners, and an even sample of the rest.
	for i, stride := 0, 1; i < len(names); i += stride {
		if i == mostLinks/2 {
			stride = len(names)/mostLinks*2 + 1
		}
		target, err := os.Readlink(process + "/fd/" + names[i])
		kind, inode, _ := strings.Cut(target, ":")
		switch {
		case err != nil:
			continue
		case strings.HasPrefix(target, "/"):
			kind = "file"
		case kind == "socket":
			own[strings.Trim(inode, "[]")] = true
		case kind != "pipe":
			kind = "other"
		}
		kinds[kind] += stride
	}
	var lines []string
	for kind, n := range kinds {
		lines = append(lines, fmt.Sprintln(kind, n))
	}
	sort.Strings(lines)
	into["descriptor-kinds"] = strings.Join(lines, "")

	var sockets strings.Builder
	for _, table := range []string{"udp", "udp6", "tcp", "tcp6"} {
		copySockets(&sockets, process+"/net/"+table, table[:3], own)
	}
	into["sockets"] = "protocol inode tx_queue:rx_queue drops\n" + sockets.String()
}

func copySockets(to *strings.Builder, table, protocol string, own map[string]bool) {
	const state, queues, inode, drops, listening = 3, 4, 9, 12, "0A"
	file, err := os.Open(table)
	if err != nil {
		return
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); {
		switch fields := strings.Fields(lines.Text()); {
		case len(fields) <= inode:
		case protocol == "tcp" && fields[state] != listening:
			return // listeners come first, and there may be a million connections
		case !own[fields[inode]]:
		case protocol == "tcp":
			fmt.Fprintln(to, protocol, fields[inode], fields[queues], 0)
		case len(fields) > drops:
			fmt.Fprintln(to, protocol, fields[inode], fields[queues], fields[drops])
		}
	}
}
