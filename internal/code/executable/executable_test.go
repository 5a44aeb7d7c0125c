package executable_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable"
)

// find returns the function called name, by walking the binary's code from the usual load addresses.
func find(t *testing.T, binary *executable.File, name string) executable.Function {
	t.Helper()
	for _, base := range []uint64{0x10000, 0x400000, 0x100000000, 0x140000000} {
		for address := base; address < base+2<<20; address += 16 {
			if function, _ := binary.FunctionAt(address); function.Name == name {
				return function
			}
		}
	}
	t.Fatalf("no function %s", name)
	return executable.Function{}
}

func TestDisassemblesEachFormat(t *testing.T) {
	for _, test := range []struct{ system, arch, linkFlags, want string }{
		{"linux", "amd64", "", "main.triple main.go:4, main.main main.go:14"},
		{"linux", "amd64", "-s -w", "main.main main.go:4"},
		{"darwin", "arm64", "", "main.triple main.go:4, main.main main.go:14"},
		{"windows", "amd64", "", "main.triple main.go:4, main.main main.go:14"},
	} {
		t.Run(test.system+"/"+test.arch+test.linkFlags, func(t *testing.T) {
			t.Setenv("GOOS", test.system)
			t.Setenv("GOARCH", test.arch)
			binary, err := executable.Open(testenv.Build(t, ".", "./testdata/tiny", "-ldflags="+test.linkFlags))
			if err != nil {
				t.Fatal(err)
			}
			defer binary.Close()
			code, err := binary.Disassemble(find(t, binary, "main.main"))
			call := slices.IndexFunc(code, func(i executable.Instruction) bool { return i.Text == "CALL main.report(SB)" })
			if err != nil || call < 0 || binary.Arch != test.arch || code[len(code)-1].Text != "JMP main.main(SB)" {
				t.Fatalf("%s: %v: %v", binary.Arch, code, err)
			}
			var calls []string
			for _, frame := range binary.Calls(code[call].Address) {
				calls = append(calls, frame.Function+" "+frame.Position())
			}
			if got := strings.Join(calls, ", "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	whole, err := os.ReadFile(testenv.Build(t, ".", "./testdata/tiny"))
	if err != nil {
		t.Fatal(err)
	}
	cut := filepath.Join(t.TempDir(), "cut")
	if err := os.WriteFile(cut, whole[:len(whole)/4], 0o644); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"executable.go", "testdata", cut} {
		if _, err := executable.Open(name); err == nil || !strings.Contains(err.Error(), "name the") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
