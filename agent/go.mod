module github.com/lagwhy/lagwhy/agent

go 1.20
