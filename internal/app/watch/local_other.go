//go:build !linux

package watch

import "github.com/lagwhy/lagwhy/internal/collect"

// Finding the subject's process, for the kernel's figures, needs Linux's /proc.
func (*subject) findLocally(*collect.Target) {}
func (*subject) addLocalFigures(*totals)     {}
