package fleet

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Reading says how to diagnose a folder.
type Reading struct {
	diagnosis.Options
	KeepSource bool // add to each capture the source lines that its report shows
	Progress   *terminal.Progress
}

// Diagnose reports on a folder that Collect filled. It reads one capture at a
// time and keeps only a summary of each. It fails only if it can read none.
func Diagnose(ctx context.Context, folder string, reading Reading) (*report.Report, error) {
	defer reading.Progress.Clear()
	x, err := readIndex(folder)
	if err != nil {
		return nil, err
	}
	m := newMerger()
	unanswered := []report.Unanswered{}
	for i := range x.Instances {
		e := &x.Instances[i]
		if e.Error == "" {
			reading.Progress.Status("Reading the evidence: %d of %d instances", i+1, len(x.Instances))
			path := filepath.Join(folder, e.Capture)
			result, err := reading.diagnose(ctx, path)
			if ctx.Err() != nil {
				return nil, errors.New("interrupted before the evidence was read")
			} else if err == nil {
				m.add(newMember(e.Name, path, result), result.Report)
				continue
			}
			e.Error = "its capture cannot be read: " + err.Error()
		}
		unanswered = append(unanswered, report.Unanswered{Name: e.Name, Target: e.Target, Why: e.Error})
	}
	if len(m.members) == 0 {
		return nil, noneError(errors.New(folder+" holds no capture that can be read"), x.Instances)
	}
	r := m.report()
	r.Fleet.Sample, r.Fleet.Unanswered = x.Sample, unanswered
	if x.Load != nil {
		if err := addSharedLoad(ctx, r, x.Load, reading.Options); err != nil {
			r.Warnings = append(r.Warnings, "the load's results cannot be read: "+err.Error())
		}
	}
	return r, nil
}

func (reading Reading) diagnose(ctx context.Context, path string) (*diagnosis.Result, error) {
	c, err := capture.Open([]string{path}, nil)
	if err != nil {
		return nil, err
	}
	result, err := diagnosis.Run(ctx, c, reading.Options)
	if err != nil || !reading.KeepSource {
		c.Close()
		return result, err
	}
	if result.Keep(c); len(c.Of(capture.Source)) == 0 {
		c.Close()
		return result, nil
	}
	// Windows does not replace a file that is open.
	err = c.Save(path + ".new")
	c.Close()
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		_ = os.Remove(path + ".new")
		result.Report.Warnings = append(result.Report.Warnings, "the capture was saved without its source lines: "+err.Error())
	}
	return result, nil
}

// addSharedLoad adds the load's figures, and its one possible finding: that most requests failed.
func addSharedLoad(ctx context.Context, r *report.Report, results []byte, options diagnosis.Options) error {
	c := capture.New(capture.Manifest{})
	c.Add(capture.Part{Name: "load.json", Kind: capture.Load}, results)
	result, err := diagnosis.Run(ctx, c, options)
	if err != nil {
		return err
	}
	r.Load = result.Report.Load
	r.Findings = slices.Insert(r.Findings, 0, result.Report.Findings...)
	r.Warnings = slices.Insert(r.Warnings, 0, result.Report.Warnings...)
	return nil
}
