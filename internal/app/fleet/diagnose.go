package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/app/gate"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/code/source"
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
func Diagnose(ctx context.Context, folder string, reading Reading) (*report.Report, gate.Tally, error) {
	var tally gate.Tally
	x, err := readIndex(folder)
	if err != nil {
		return nil, tally, err
	}
	m := newMerger()
	reading.Disk = new(source.Disk)
	unanswered := []report.Unanswered{}
	for i := range x.Instances {
		e := &x.Instances[i]
		if e.Error == "" {
			done := reading.Progress.While(fmt.Sprintf("Reading the evidence of instance %d of %d", i+1, len(x.Instances)))
			path := filepath.Join(folder, e.Capture)
			result, own, err := reading.diagnose(ctx, path)
			if done(); ctx.Err() != nil {
				return nil, tally, errors.New("interrupted before the evidence was read")
			} else if err == nil {
				m.add(newMember(e.Name, path, result), result.Report)
				tally.Add(e.Name, own)
				continue
			}
			e.Error = "its capture cannot be read: " + err.Error()
		}
		unanswered = append(unanswered, report.Unanswered{Name: e.Name, Target: e.Target, Why: e.Error})
		tally.FallShort(capture.EvidenceMissing, "%s: %s", e.Name, e.Error)
	}
	if len(m.members) == 0 {
		return nil, tally, noneError(errors.New(folder+" holds no capture that can be read"), x.Instances)
	}
	r := m.report()
	r.Fleet.Sample, r.Fleet.Unanswered = x.Sample, unanswered
	if x.Load != nil {
		if err := addSharedLoad(ctx, r, x.Load, reading.Options); err != nil {
			r.Warnings = append(r.Warnings, "the load's results cannot be read: "+err.Error())
			tally.FallShort(capture.EvidenceMissing, "the load's results cannot be read: %v", err)
		}
	}
	tally.Problems = gate.ProblemsOf(r)
	return r, tally, nil
}

func (reading Reading) diagnose(ctx context.Context, path string) (*diagnosis.Result, gate.Tally, error) {
	c, err := capture.Open([]string{path}, nil)
	if err != nil {
		return nil, gate.Tally{}, err
	}
	defer c.Close()
	result, err := diagnosis.Run(ctx, c, reading.Options)
	if err != nil {
		return nil, gate.Tally{}, err
	}
	tally := gate.Of(c, result)
	if !reading.KeepSource {
		return result, tally, nil
	}
	if result.Keep(c); len(c.Of(capture.Source)) == 0 {
		return result, tally, nil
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
	return result, tally, nil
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
