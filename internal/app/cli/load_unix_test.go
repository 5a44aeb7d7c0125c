//go:build unix

package cli_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func TestLoadInterruptedInItsWarmUpKeepsTheOldCapture(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{}, 1)
	url, _ := loadServer(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/second" {
			select {
			case arrived <- struct{}{}:
			default:
			}
		}
	})
	path := filepath.Join(t.TempDir(), "good.lagwhy")
	loadSection(t, loadCommand(t, url, "-n", "2", "-o", path))
	good, _ := os.ReadFile(path)
	for _, more := range [][]string{nil, {"--slo", "p99<1m"}} {
		cmd := loadCommand(t, append(more, url+"/second", "--rate", "1/m", "--warmup", "2m", "-o", path)...)
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		<-arrived
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
		if now, _ := os.ReadFile(path); cmd.ProcessState.ExitCode() != 2 || !bytes.Equal(now, good) || !strings.Contains(stderr.String(), "nothing was saved") {
			t.Errorf("%q: %v: %s", more, cmd.ProcessState, &stderr)
		}
	}
}

func TestLoadCommandDoesNotOutliveLagwhy(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		cmd := exec.Command(testenv.Lagwhy(t), "load", "--warmup", "0s", "--duration", "2m", "--load-command", "trap '' INT TERM HUP; sleep 100 & echo $$; wait")
		cmd.Stderr = writer
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		writer.Close()
		_ = reader.SetDeadline(time.Now().Add(30 * time.Second))
		output := bufio.NewReader(reader)
		line, _ := output.ReadString('\n')
		group, _ := strconv.Atoi(strings.TrimSpace(line))
		for range 2 {
			time.Sleep(50 * time.Millisecond) // signals that come together count as one
			_ = cmd.Process.Signal(signal)
		}
		_ = cmd.Wait()
		if group <= 1 {
			t.Fatalf("the command printed %q", line)
		}
		if _, err := io.ReadAll(output); err != nil {
			_ = syscall.Kill(-group, syscall.SIGKILL)
			t.Fatalf("after %v twice, the command still runs", signal)
		}
	}
}
