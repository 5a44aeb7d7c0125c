module github.com/lagwhy/lagwhy/replays

go 1.26.0
