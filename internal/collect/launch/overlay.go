package launch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
)

// agentPackage names the agent's package inside the program. Reports leave out frames that have it.
const agentPackage = "lagwhy_agent"

// An overlay is files that go build sees and the user's folder never holds.
type overlay struct {
	Replace map[string]string // from where a file seems to be, to where it is
	dir     string
}

func (o *overlay) add(seeming string, content []byte) error {
	o.Replace[seeming] = filepath.Join(o.dir, "overlay-"+strconv.Itoa(len(o.Replace)))
	return os.WriteFile(o.Replace[seeming], content, 0o600)
}

func (o *overlay) save() (string, error) {
	data, err := json.Marshal(o)
	if err != nil {
		return "", err
	}
	file := filepath.Join(o.dir, "overlay.json")
	return file, os.WriteFile(file, data, 0o600)
}

// merge takes in the user's own overlay, since go accepts only one.
func (o *overlay) merge(file string) error {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, o)
	}
	if err != nil {
		return fmt.Errorf("-overlay %s: %w", file, err)
	}
	if o.Replace == nil {
		o.Replace = map[string]string{}
	}
	return nil
}

// addAgent puts the agent in a package of its own under pkg, where its names cannot
// collide with the program's. It returns the file that imports it.
func (o *overlay) addAgent(pkg listing) (string, error) {
	files, err := fs.Glob(agent.Source, "*.go")
	if err != nil {
		return "", err
	}
	for _, name := range files {
		code, err := agent.Source.ReadFile(name)
		if err != nil {
			return "", err
		}
		if err := o.add(filepath.Join(pkg.Dir, agentPackage, name), forGo122(code)); err != nil {
			return "", err
		}
	}
	importer := filepath.Join(pkg.Dir, agentPackage+".go")
	return importer, o.add(importer, fmt.Appendf(nil, "package main\n\nimport _ %q\n", pkg.ImportPath+"/"+agentPackage))
}

// forGo122 turns on the files meant for run, and sets each file's language
// version, which would otherwise be that of the program's go line.
func forGo122(code []byte) []byte {
	rest, tagged := bytes.CutPrefix(code, []byte("//go:build "))
	if !tagged {
		return slices.Concat([]byte("//go:build go1.22\n\n"), code)
	}
	return slices.Concat([]byte("//go:build go1.22 && "), bytes.Replace(rest, []byte("lagwhy_run"), []byte("go1.22"), 1))
}

// takeFlags sets the build flags from the user's, joining to its value each flag that run must see.
func (b *builder) takeFlags(flags []string) error {
	// Flags on the command line replace those in GOFLAGS, and run adds these.
	added := []string{"gcflags", "ldflags", "overlay", "toolexec"}
	var inherited []string
	for _, flag := range splitGOFLAGS(b.env.GOFLAGS) {
		if name, _, _ := cutFlag(flag); slices.Contains(added, name) {
			inherited = append(inherited, flag)
		}
	}
	flags = slices.Concat(inherited, flags)
	for i := 0; i < len(flags); i++ {
		name, value, joined := cutFlag(flags[i])
		if slices.Contains(added, name) && !joined && i+1 < len(flags) {
			i++
			value = flags[i]
		}
		switch name {
		case "gcflags", "ldflags", "toolexec":
			b.flags = append(b.flags, "-"+name+"="+value)
		case "overlay":
			if err := b.overlay.merge(value); err != nil {
				return err
			}
		case "o", "C", "n":
			return fmt.Errorf("the build flag -%s has no place here: run builds into a temporary folder, from the package that you name", name)
		default:
			b.flags = append(b.flags, flags[i])
		}
	}
	return nil
}

// allowLinknames lets the agent reach the runtime's exit hooks, and the hooks for labels
// their recorder. Only the last -ldflags that matches the package counts, so each one must say so.
func (b *builder) allowLinknames() {
	const allow = "-checklinkname=0"
	for i, flag := range b.flags {
		if strings.HasPrefix(flag, "-ldflags=") {
			b.flags[i] += " " + allow
		}
	}
	b.flags = slices.Insert(b.flags, 0, "-ldflags="+allow)
}

func cutFlag(flag string) (name, value string, joined bool) {
	if !strings.HasPrefix(flag, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimLeft(flag, "-"), "=")
}

// splitGOFLAGS splits at spaces, except within a field that is quoted whole.
func splitGOFLAGS(text string) (fields []string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		end := " "
		if text[0] == '\'' || text[0] == '"' {
			end, text = text[:1], text[1:]
		}
		var field string
		field, text, _ = strings.Cut(text, end)
		fields = append(fields, field)
	}
	return fields
}
