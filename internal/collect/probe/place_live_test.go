//go:build live

package probe

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable"
)

// A probe anywhere but at the start of an instruction corrupts the program, so every function is checked against another decoder.
func TestPlacesAgreeWithObjdump(t *testing.T) {
	for name, c := range map[string]struct {
		arch, level string
		objdump     []string
	}{
		"amd64 with VEX instructions": {"amd64", "v3", []string{"objdump", "-d", "--no-show-raw-insn"}},
		"arm64":                       {"arm64", "", []string{"go", "tool", "objdump"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.objdump[0] == "objdump" && runtime.GOOS+runtime.GOARCH != "linuxamd64" {
				testenv.Lacks(t, "needs binutils for Linux on amd64")
			}
			listing := exec.Command(testenv.Program(t, c.objdump[0]), c.objdump[1:]...)
			listing.Env = listing.Environ()
			t.Setenv("GOOS", "linux")
			t.Setenv("GOARCH", c.arch)
			t.Setenv("GOAMD64", c.level)
			path := testenv.Build(t, ".", "./testdata/target")
			listing.Args = append(listing.Args, path)
			text, err := listing.Output()
			if err != nil {
				t.Fatal(err)
			}
			isReturn := map[string]bool{}
			for line := range strings.Lines(string(text)) {
				if fields := strings.Fields(line); len(fields) >= 2 && strings.HasSuffix(fields[0], ":") {
					isReturn["0x"+strings.TrimSuffix(fields[0], ":")] = fields[1] == "ret"
				} else if len(fields) >= 4 {
					isReturn[fields[1]] = fields[3] == "RET"
				}
			}
			binary, err := executable.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer binary.Close()
			placed := 0
			for _, function := range binary.Functions() {
				if !written(binary, function) {
					continue
				}
				in, err := place(binary, function)
				if err != nil {
					t.Error(err)
					continue
				}
				var want []uint64
				for address := function.Entry; address < function.End; address++ {
					if isReturn[fmt.Sprintf("%#x", address)] {
						want = append(want, address)
					}
				}
				if _, starts := isReturn[fmt.Sprintf("%#x", in.entry)]; !starts || fmt.Sprint(want) != fmt.Sprint(in.returns) {
					t.Errorf("%s: entry %#x and returns %#x, want returns %#x", function.Name, in.entry, in.returns, want)
				}
				placed++
			}
			if placed < 1000 {
				t.Errorf("placed only %d functions", placed)
			}
		})
	}
}
