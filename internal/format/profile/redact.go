package profile

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/redact"
)

// Redact writes a profile of any format in pprof's, without comments or other
// text round it, and with no credential or person's name in its labels. Labels
// with one of the trusted keys stay as they are. Read gives the same figures for both.
func Redact(w io.Writer, r io.Reader, aliases *redact.Aliases, trusted ...string) error {
	p, err := Read(r)
	if err != nil {
		return err
	}
	return p.Redacted(aliases, trusted...).Write(w)
}

// Redacted returns the profile that Redact writes. It does not change p.
func (p *Profile) Redacted(aliases *redact.Aliases, trusted ...string) *Profile {
	p = new(*p)
	p.Samples, p.Frames = slices.Clone(p.Samples), slices.Clone(p.Frames)
	redacted := map[Label]Label{}
	for n := range p.Samples {
		s := &p.Samples[n]
		s.Labels = slices.Clone(s.Labels)
		for i, label := range s.Labels {
			if _, ok := redacted[label]; !ok {
				redacted[label] = label.redact(aliases, trusted)
			}
			s.Labels[i] = redacted[label]
		}
	}
	for i, frame := range p.Frames {
		// Any line that ends in a number can pass for a folded stack.
		if p.Form != Flat && frame.File == "" && frame.Address == 0 && strings.ContainsAny(frame.Function, "=?") {
			p.Frames[i].Function = redact.Text(frame.Function)
		}
	}
	return p
}

func (l Label) redact(aliases *redact.Aliases, trusted []string) Label {
	switch {
	case slices.Contains(trusted, l.Key):
		return l
	case redact.IsPrivate(l.Key):
		return Label{Key: redact.Text(l.Key), Text: aliases.Of(l.Text + strconv.FormatInt(l.Number, 10))}
	case l.Text != "":
		l.Text = cmp.Or(redact.Text(l.Text), redact.Mark)
	}
	l.Key = redact.Text(l.Key)
	return l
}
