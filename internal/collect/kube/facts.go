package kube

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// facts returns what the pod says of the container behind a port. Of its environment, only the runtime's settings leave here.
func (p *pod) facts(port int) capture.Pod {
	c := p.containerOf(port)
	status := p.statusOf(c.Name)
	inForce := *cmp.Or(status.Resources, &c.Resources)
	limit := func(name string) float64 {
		return cmp.Or(quantity(inForce.Limits[name]), quantity(p.Spec.Resources.Limits[name]))
	}
	settings := p.environment(c)
	runtime := collect.DescribeEnvironment([]string{"GOGC=" + settings["GOGC"], "GOMEMLIMIT=" + settings["GOMEMLIMIT"]})
	facts := capture.Pod{
		Name: p.Metadata.Name, Namespace: p.Metadata.Namespace, Container: c.Name,
		CPULimit: limit("cpu"), CPURequest: quantity(inForce.Requests["cpu"]),
		MemoryLimit: int64(limit("memory")), MemoryRequest: int64(quantity(inForce.Requests["memory"])),
		GOMEMLIMIT: runtime.MemoryLimit, GOGC: runtime.GOGC, Restarts: status.RestartCount,
	}
	if procs, err := strconv.Atoi(settings["GOMAXPROCS"]); err == nil && procs > 0 {
		facts.GOMAXPROCS = procs
	}
	if end := cmp.Or(status.State.Terminated, status.LastState.Terminated); end != nil {
		facts.LastExit = capture.Exit{At: end.FinishedAt, Status: end.ExitCode, Reason: end.Reason, OOMKilled: end.Reason == "OOMKilled"}
	}
	return facts
}

func (p *pod) statusOf(container string) containerStatus {
	all := slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses)
	if i := slices.IndexFunc(all, func(s containerStatus) bool { return s.Name == container }); i >= 0 {
		return all[i]
	}
	return containerStatus{}
}

var reference = regexp.MustCompile(`\$\([^)]+\)`)

// environment works out a container's variables as the kubelet does. One from a Secret or a ConfigMap is empty.
func (p *pod) environment(c container) map[string]string {
	values := map[string]string{}
	for _, v := range c.Env {
		if v.ValueFrom == nil {
			values[v.Name] = reference.ReplaceAllStringFunc(v.Value, func(ref string) string { return cmp.Or(values[ref[2:len(ref)-1]], ref) })
			continue
		}
		values[v.Name] = ""
		field := v.ValueFrom.ResourceFieldRef
		if field == nil {
			continue
		}
		of := c
		if i := slices.IndexFunc(p.containers(), func(other container) bool { return other.Name == field.ContainerName }); i >= 0 {
			of = p.containers()[i]
		}
		group, name, _ := strings.Cut(field.Resource, ".")
		amounts := map[string]map[string]string{"limits": of.Resources.Limits, "requests": of.Resources.Requests}[group]
		// Without a limit the value is the node's, which is not read.
		if amount := quantity(amounts[name]); amount > 0 {
			values[v.Name] = strconv.FormatFloat(math.Ceil(amount/cmp.Or(quantity(field.Divisor), 1)-1e-9), 'f', 0, 64)
		}
	}
	return values
}

var (
	quantityPattern = regexp.MustCompile(`^\+?([\d.]{1,30}(?:[eE][-+]?\d{1,2})?)([numkKMGTPE]i?)?$`)
	scales          = map[string]*big.Rat{
		"": big.NewRat(1, 1), "n": big.NewRat(1, 1e9), "u": big.NewRat(1, 1e6), "m": big.NewRat(1, 1e3),
		"k": big.NewRat(1e3, 1), "M": big.NewRat(1e6, 1), "G": big.NewRat(1e9, 1), "T": big.NewRat(1e12, 1), "P": big.NewRat(1e15, 1), "E": big.NewRat(1e18, 1),
		"Ki": big.NewRat(1<<10, 1), "Mi": big.NewRat(1<<20, 1), "Gi": big.NewRat(1<<30, 1), "Ti": big.NewRat(1<<40, 1), "Pi": big.NewRat(1<<50, 1), "Ei": big.NewRat(1<<60, 1),
	}
)

// quantity reads an amount such as 500m or 1.5Gi. It returns 0 for anything else.
func quantity(text string) float64 {
	parts := quantityPattern.FindStringSubmatch(text)
	if parts == nil || scales[parts[2]] == nil {
		return 0
	}
	number, ok := new(big.Rat).SetString(parts[1])
	if !ok {
		return 0
	}
	amount, _ := number.Mul(number, scales[parts[2]]).Float64()
	return amount
}
