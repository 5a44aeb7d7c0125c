package backends

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// withoutRoot gives files and commands to the user nobody, if this is root: PostgreSQL refuses to run as root.
func withoutRoot(files []string, commands ...*exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return fmt.Errorf("PostgreSQL needs a user other than root: %w", err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	for _, file := range files {
		if err := os.Chown(file, uid, gid); err != nil {
			return err
		}
	}
	for _, command := range commands {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	return nil
}

// dieWithParent ends the server even if this process is killed.
func dieWithParent(server *exec.Cmd) {
	if server.SysProcAttr == nil {
		server.SysProcAttr = new(syscall.SysProcAttr)
	}
	server.SysProcAttr.Pdeathsig = syscall.SIGINT
}
