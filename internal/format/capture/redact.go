package capture

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/escape"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// A redaction makes a capture safe to share. Every save goes through one: each
// part is written anew by its own reader, so what that does not recognise is not
// in the file. docs/capture.md tells users what remains.
type redaction struct {
	aliases redact.Aliases // shared, so that one process or user has one name in all parts
	scratch scratch
}

// writerOf returns what writes the evidence in a kind of part, and the extension
// of what it writes, if that may differ from the original's. A new kind needs a case here.
func (x *redaction) writerOf(kind Kind) (write func(io.Writer, io.Reader) error, extension string) {
	switch kind {
	case CPU, Heap, Block, Mutex, Goroutine, GoroutineLeak, ThreadCreate, OtherProfile, Kernel:
		return func(w io.Writer, r io.Reader) error {
			return profile.Redact(w, r, &x.aliases, benchmark.NameLabel, benchmark.PackageLabel)
		}, ".pprof"
	case RuntimeLog:
		return func(w io.Writer, r io.Reader) error { return runtimelog.Redact(w, r, &x.aliases) }, ".log"
	case Dump:
		return func(w io.Writer, r io.Reader) error { return dump.Redact(w, r, &x.aliases) }, ".txt"
	case Benchmark:
		return benchmark.Redact, ".txt"
	case Escape:
		return escape.Redact, ".txt"
	case Load:
		return loadresult.Redact, ".json"
	case Inspection:
		return inspection.Redact, ".json"
	case Metrics, Host:
		return redactReadings, ""
	}
	// Source is lagwhy's own work, and a later release has redacted any kind that this one does not know.
	return nil, ""
}

// manifest returns m with only the evidence in it. A part that cannot be read
// is left out, since nothing can be said of what it holds.
func (x *redaction) manifest(m Manifest) (stored, error) {
	saved := stored{Signature: signature, Manifest: m, Parts: []storedPart{}, taken: map[string]bool{}}
	saved.Format, saved.Target, saved.Warnings = Format, redact.Path(m.Target), slices.Clone(m.Warnings)
	for _, part := range m.Parts {
		extension, err := x.part(&part)
		if _, failed := errors.AsType[*fs.PathError](err); failed || isRefusal(err) {
			return saved, err // the fault is not the part's
		} else if err != nil {
			saved.Warnings = append(saved.Warnings, fmt.Sprintf("%s: %v; it was left out", part.Name, err))
			continue
		}
		saved.add(part, extension)
	}
	if len(saved.Parts) == 0 && len(m.Parts) > 0 {
		return saved, fmt.Errorf("none of its parts can be read: %s", saved.Warnings[len(saved.Warnings)-1])
	}
	for i, warning := range saved.Warnings {
		saved.Warnings[i] = quotation.ReplaceAllString(warning, `"`+redact.Mark+`"`)
	}
	return saved, nil
}

// Redact leaves in c only what a save would, for a file of another kind that is made from it. If it fails, c is as it was.
func (c *Capture) Redact() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := new(redaction)
	c.cleanups = append(c.cleanups, x.scratch.close)
	saved, err := x.manifest(c.Manifest)
	if err != nil {
		return err
	}
	saved.Manifest.Parts = nil
	for _, part := range saved.Parts {
		if part.Kind == Trace {
			original := part.Part
			if part.content, err = x.keep(func(w io.Writer) error { return x.write(w, original) }); err != nil {
				return fmt.Errorf("%s: %w", part.Name, err)
			}
		}
		saved.Manifest.Parts = append(saved.Manifest.Parts, part.Part)
	}
	c.Manifest = saved.Manifest
	return nil
}

// quotation is how a warning shows what stood in a file that could not be used.
var quotation = regexp.MustCompile(`".*"`)

// part replaces p's content. A trace is too large to copy twice, and is left to write.
func (x *redaction) part(p *Part) (extension string, err error) {
	if p.Kind == Trace {
		return "", exectrace.CheckRedactable(p.Open())
	}
	write, extension := x.writerOf(p.Kind)
	if write == nil {
		return "", nil
	}
	original := p.Open()
	p.content, err = x.keep(func(w io.Writer) error { return write(w, original) })
	return extension, err
}

func (x *redaction) keep(write func(io.Writer) error) (content, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(write(w)) }()
	return x.scratch.keep(r)
}

// write writes a part that manifest returned.
func (x *redaction) write(w io.Writer, p Part) error {
	if p.Kind == Trace {
		return exectrace.Redact(w, p.Open())
	}
	_, err := io.Copy(w, p.Open())
	return err
}

// redactReadings keeps the known fields of the agent's and the host's samples, and an empty line of JSON for each damaged one.
func redactReadings(w io.Writer, r io.Reader) error {
	const longest = 4 << 20
	lines, out := bufio.NewScanner(r), json.NewEncoder(w)
	lines.Buffer(nil, longest)
	for lines.Scan() {
		var reading struct {
			Time       time.Time       `json:"time,omitzero"`
			Full       bool            `json:"full,omitempty"`
			Files      json.RawMessage `json:"files,omitempty"`
			Values     json.RawMessage `json:"values,omitempty"`
			Histograms json.RawMessage `json:"histograms,omitempty"`
		}
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var kept any = &reading
		if json.Unmarshal(lines.Bytes(), &reading) != nil {
			kept = struct{}{}
		}
		if err := out.Encode(kept); err != nil {
			return err
		}
	}
	return lines.Err()
}
