package check

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// A check that set a figure against a number of its own would be a second policy.
func TestThresholdsAreInThePolicy(t *testing.T) {
	judges, _ := filepath.Glob("../*/*.go")
	files := token.NewFileSet()
	for _, path := range judges {
		if strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "policy" {
			continue
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			comparison, ok := n.(*ast.BinaryExpr)
			if !ok || (comparison.Op != token.LSS && comparison.Op != token.GTR && comparison.Op != token.LEQ && comparison.Op != token.GEQ) {
				continue
			}
			for operand := range ast.Preorder(comparison) {
				// Whether there is any, or more than one, is no judgement.
				if number, ok := operand.(*ast.BasicLit); ok && number.Kind != token.STRING && number.Value != "0" && number.Value != "1" {
					t.Errorf("%s: compares with %s: name it in package policy", files.Position(number.Pos()), number.Value)
				}
			}
		}
	}
}
