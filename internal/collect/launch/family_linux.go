package launch

import (
	"os/exec"
	"syscall"

	"github.com/prometheus/procfs"
)

// isolate keeps the terminal's Ctrl-C from cmd, and has it die with lagwhy.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// descendants returns those of leader that have left its process group.
func descendants(leader int) (strays []int) {
	all, _ := procfs.AllProcs() // without /proc, the group must do
	children := map[int][]procfs.ProcStat{}
	var found []procfs.ProcStat
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.Session == leader {
			found = append(found, stat)
		} else if err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	for i := 0; i < len(found); i++ {
		if found[i].PGRP != leader {
			strays = append(strays, found[i].PID)
		}
		found = append(found, children[found[i].PID]...)
	}
	return strays
}
