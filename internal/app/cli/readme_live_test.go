//go:build live && linux

package cli_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

const readmeShop = `package main

import (
	"net/http"
	_ "net/http/pprof"
	"os"
	"time"
)

func main() {
	http.HandleFunc("/orders", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Millisecond) })
	panic(http.ListenAndServe(os.Getenv("SHOP"), nil))
}
`

const readmeBenchmark = `package parser

import ("strconv"; "testing")

func BenchmarkParse(b *testing.B) {
	for range b.N {
		strconv.Atoi("1")
	}
}
`

// Each command runs as it is printed, but on free ports and for a short time. The pods' is in kube_live_test.go.
func TestTheReadmesCommandsRun(t *testing.T) {
	w := workspace{t, t.TempDir()}
	w.write("go.mod", "module example.com/shop\n\ngo 1.22\n")
	w.write("cmd/shop/main.go", readmeShop)
	w.write("parser/parser_test.go", readmeBenchmark)
	binary := testenv.Build(t, w.dir, "./cmd/shop")
	running, spare := collecttest.FreeAddress(t), collecttest.FreeAddress(t)
	t.Setenv("SHOP", "no address")
	crash, _ := exec.Command(binary).CombinedOutput()
	w.write("crash.log", string(crash))

	t.Setenv("SHOP", running)
	shop := exec.Command(binary)
	startServing(t, shop, running)
	t.Setenv("SHOP", spare)

	shorten := map[string]string{
		"diagnose": " --duration 1s", "run": " --duration 1s", "demo": " --duration 1s", "watch": " --no-open --listen 127.0.0.1:0",
		"view": " --no-open --listen 127.0.0.1:0", "bench": " -- -benchtime 10ms",
	}
	readme := string(mustRead(t, filepath.Join(testenv.Root(), "README.md")))
	var ran []string
	for _, shown := range regexp.MustCompile("(?m)(?:^|`)lagwhy ([a-z-]+)([^`#\n]*)").FindAllStringSubmatch(readme, -1) {
		command, address := shown[1], running
		if command == "tells" || strings.Contains(shown[2], "k8s:") {
			continue
		} else if command == "run" {
			address = spare
		}
		local := strings.NewReplacer("localhost:6060", address, "localhost:8080", address, "4242", fmt.Sprint(shop.Process.Pid), "'", "")
		c := newCollector(t, strings.Fields(command+local.Replace(shown[2])+shorten[command])...).in(w.dir)
		if command == "watch" || command == "view" {
			c.onLine(t, "Press Ctrl-C", func() { _ = c.Process.Signal(os.Interrupt) })
		}
		c.wantStatus(t, 0)
		ran = append(ran, command)
	}
	if slices.Sort(ran); len(slices.Compact(ran)) < 9 {
		t.Errorf("found only %v", ran)
	}
}

// startServing starts a server for the length of the test, and waits until it listens.
func startServing(t *testing.T, server *exec.Cmd, address string) {
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
