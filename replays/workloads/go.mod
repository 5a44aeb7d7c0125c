// This file keeps the workloads out of the runner's module. They need releases
// that cannot share a build, so the runner writes a go.mod for each side of each replay.
module example.com/app

go 1.26.0
