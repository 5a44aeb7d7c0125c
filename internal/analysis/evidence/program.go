package evidence

import "github.com/lagwhy/lagwhy/internal/format/capture"

// joinProgram finds the main module: from the build information, or else from the path of main's own file.
func (g *gathering) joinProgram() {
	if g.Program.Main = g.Manifest.Process.Main.Path; g.Program.Main != "" {
		return
	}
	for _, p := range g.profiles[capture.Goroutine] {
		for _, f := range p.Frames {
			if f.Function == "main.main" {
				g.Program.Main = f.Module().Path
				return
			}
		}
	}
}
