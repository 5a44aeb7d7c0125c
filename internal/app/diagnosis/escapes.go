package diagnosis

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/escapes"
	"github.com/lagwhy/lagwhy/internal/format/escape"
	"github.com/lagwhy/lagwhy/internal/judge/check"
)

// compileLimit keeps a cold build cache from holding the report back.
const compileLimit = 10 * time.Second

// compileEscapes asks the compiler about the first problem that is an allocation, if its source is here.
func (r *Result) compileEscapes(ctx context.Context, findings []check.Finding) {
	for _, f := range findings {
		if !f.IsProblem() || !f.Allocates {
			continue
		}
		caller, _ := f.Caller(r.Evidence.Program)
		callerPath, inCheckout := r.Source.Path(caller)
		if !inCheckout {
			return
		}
		pkg := f.Culprit.Package()
		if path, found := r.Source.Path(f.Culprit); found && f.Culprit.Own() {
			pkg = filepath.Dir(path)
		}
		ctx, cancel := context.WithTimeout(ctx, compileLimit)
		output, err := escapes.Compile(ctx, filepath.Dir(callerPath), []string{pkg}, nil)
		cancel()
		if err != nil {
			return // the finding stands without it, and the report says how to get it
		}
		if parsed, err := escape.Read(bytes.NewReader(output)); err == nil {
			r.Evidence.Escapes, r.escapes = parsed, output
		}
		return
	}
}

// whyOnHeap returns the compiler's reasons for a finding's line, as a sentence, or "".
func (r *Result) whyOnHeap(f check.Finding) string {
	const most = 3
	i := f.Stack.Index(f.Culprit.Function)
	if !f.Allocates || r.Evidence.Escapes == nil || r.Source == nil || i < 0 {
		return ""
	}
	why := r.Evidence.Escapes.Why(f.Culprit, f.Stack[i+1:]...)
	if len(why) == 0 {
		return ""
	}
	return "On the heap because " + strings.Join(why[:min(len(why), most)], "; ") + "."
}
