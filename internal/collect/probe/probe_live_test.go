//go:build live && linux

package probe_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestOtherBuilds(t *testing.T) {
	byWord := counting{"store.lookup", "4", "lookup", 100, 0, 16}
	t.Run("stripped and position-independent", func(t *testing.T) {
		c := start(t, testenv.Build(t, ".", "./testdata/target", "-buildmode=pie", "-ldflags=-s -w"))
		_, err := c.Plan("main.tiny", "")
		collecttest.WantText(t, err, "inlined everywhere")
		_, err = c.Plan("store.lookup", "key")
		collecttest.WantText(t, err, "--arg N")
		c.wantCounts(t, countings[0], byWord)
	})
	t.Run("stripped and linked by a C linker", func(t *testing.T) {
		testenv.Program(t, "gcc")
		t.Setenv("CGO_ENABLED", "1")
		start(t, testenv.Build(t, ".", "./testdata/target", "-ldflags=-s -w -linkmode=external")).wantCounts(t, countings[0], byWord)
	})
	t.Run("Go 1.22", func(t *testing.T) {
		collecttest.UseGo122(t)
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/target")); err != nil {
			t.Fatal(err)
		}
		start(t, testenv.Build(t, dir, "main.go")).wantCounts(t, countings[:3]...)
	})
}

func TestAKillLeavesNoProbe(t *testing.T) {
	needRoot(t)
	c := start(t, testenv.Build(t, ".", "./testdata/target"))
	before := code(t, c.PID)
	cmd := exec.Command(testenv.Lagwhy(t), "probe", fmt.Sprint(c.PID), "main.grows", "--duration", "1m")
	progress, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(progress).ReadString('\n')
	during := code(t, c.PID)
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if during == before {
		t.Fatalf("no probe was set: %s", line)
	}
	for deadline := time.Now().Add(20 * time.Second); code(t, c.PID) != before; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the program's code is still changed")
		}
	}
	c.call(t, "grows", 10)
}

// code returns a process's first executable mapping, as it is in memory.
func code(t *testing.T, pid int) string {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	var from, to int64
	_, _ = fmt.Sscanf(string(maps), "%x-%x r-xp", &from, &to)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	text, _ := io.ReadAll(io.NewSectionReader(memory, from, to-from))
	return string(text)
}
