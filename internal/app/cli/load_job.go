package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/version"
	"github.com/lagwhy/lagwhy/internal/collect/kube"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// jobFlags make load print a Kubernetes Job, or be one of its pods.
type jobFlags struct {
	pods        int
	image       string
	share, meet string
}

func addJobFlags(cmd *cobra.Command) *jobFlags {
	f, flags := new(jobFlags), cmd.Flags()
	flags.IntVar(&f.pods, "kubernetes", 0, "make no load, and print a Job whose `N` pods share it")
	flags.StringVar(&f.image, "image", "", "the `IMAGE` of lagwhy that the Job runs (default lagwhy:VERSION)")
	flags.StringVar(&f.share, "share", "", "make part `INDEX/N` of the load, and print its result as one line for analyze")
	flags.StringVar(&f.meet, "meet", "", "with --share, start once all parts have met at the first one's `HOST:PORT`")
	_, _ = flags.MarkHidden("share"), flags.MarkHidden("meet")
	return f
}

func (f *jobFlags) wanted(cmd *cobra.Command) bool {
	return slices.ContainsFunc([]string{"kubernetes", "image", "share", "meet"}, cmd.Flags().Changed)
}

func (f *jobFlags) run(loads *loadFlags) error {
	if err := loads.refuse("cannot be used in a Job, whose pods print their results for analyze: leave it out", []string{"slo", "max-rate", "output", "format", "load-command"}); err != nil {
		return err
	}
	if f.share != "" {
		return f.runShare(loads)
	}
	if f.pods < 1 || f.pods > loadresult.MaxShares {
		return fmt.Errorf("--kubernetes takes the number of pods, from 1 to %d", loadresult.MaxShares)
	}
	return f.printJob(loads)
}

func (f *jobFlags) runShare(loads *loadFlags) error {
	var index, of int
	if _, err := fmt.Sscanf(f.share, "%d/%d", &index, &of); err != nil || index < 0 || index >= of || of > loadresult.MaxShares || f.meet == "" {
		return errors.New("--share takes INDEX/N, with INDEX from 0, beside --meet HOST:PORT: lagwhy load --kubernetes N writes both")
	}
	plan, err := planFor(loads, of)
	if err != nil {
		return err
	}
	mustFinish(loads.cmd)
	terminal.NewProgress(loads.cmd.ErrOrStderr()).Step("Pod %d of %d: the load begins when all are here", index+1, of)
	result, err := load.RunShare(loads.cmd.Context(), *plan, index, of, f.meet)
	if err == nil {
		_, err = loads.cmd.OutOrStdout().Write(result.Encode())
	}
	return err
}

// planFor checks a load as for any run, and that each of so many pods gets a part of it.
func planFor(loads *loadFlags, pods int) (*load.Plan, error) {
	plan, err := loads.plan()
	if err != nil {
		return nil, err
	}
	for flag, amount := range map[string]int64{"concurrency": int64(plan.Concurrency), "connections": int64(plan.Connections), "requests": plan.Requests} {
		if amount > 0 && amount < int64(pods) {
			return nil, fmt.Errorf("--%s is shared among the pods, so it must be at least %d", flag, pods)
		}
	}
	return plan, nil
}

func (f *jobFlags) printJob(loads *loadFlags) error {
	cmd := loads.cmd
	// Standard input is read twice: to check the load, and to pack it.
	var stdin bytes.Buffer
	cmd.SetIn(io.TeeReader(cmd.InOrStdin(), &stdin))
	plan, err := planFor(loads, f.pods)
	if err != nil {
		return err
	}
	job := kube.NewJob(cmp.Or(f.image, "lagwhy:"+strings.ReplaceAll(version.String(), "+", "_")), f.pods)
	if plan.Duration > 0 {
		job.Deadline = load.MeetLimit + plan.Warmup + plan.Duration + plan.Timeout + 5*time.Minute
	}
	p := packer{job, loads, plan, &stdin}
	if err := p.pack(); err != nil {
		return err
	}
	if err := job.Write(cmd.OutOrStdout()); err != nil {
		return err
	}
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	if f.image == "" {
		progress.Step("The Job runs the image %s. If your cluster has it under another name, give that with --image.", job.Image)
	}
	if strings.Contains(loads.url, "://localhost") || strings.Contains(loads.url, "://127.") {
		progress.Step("Warning: in a pod, localhost is that pod. Use the Service's name, as in http://shop:8080/")
	}
	progress.Step("Give this to kubectl create -f -, and then run:")
	progress.Step("  kubectl wait --for=condition=complete --timeout=%s job/%s", cmp.Or(job.Deadline, time.Hour), job.Name)
	progress.Step("  kubectl logs --tail=-1 -l job-name=%s | lagwhy analyze -", job.Name)
	progress.Step("  kubectl delete job,service,secret -l app.kubernetes.io/instance=%s", job.Name)
	return nil
}

// A packer turns the command line into that of a Job's pods, and puts its files and credentials in the Job's Secret.
type packer struct {
	job   *kube.Job
	loads *loadFlags
	plan  *load.Plan
	stdin io.Reader
}

func (p packer) pack() (err error) {
	p.job.Arguments = []string{"load"}
	if url := p.loads.url; strings.ContainsAny(url, "?@") {
		p.job.Arguments = append(p.job.Arguments, p.job.Hidden(url))
	} else if url != "" {
		p.job.Arguments = append(p.job.Arguments, kube.Literal(url))
	}
	add := func(name, value string) { p.job.Arguments = append(p.job.Arguments, "--"+name+"="+value) }
	p.loads.cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		switch flag.Name {
		case "kubernetes", "image", "meet", "load", "seed":
			return
		case "proto":
			values = values[:1] // all go in one descriptor set
		}
		for _, value := range values {
			packed, failure := p.value(flag.Name, value)
			add(flag.Name, packed)
			err = cmp.Or(err, failure)
		}
	})
	if len(p.loads.http.variables) > 0 {
		add("seed", fmt.Sprint(p.loads.seed))
	}
	add("share", fmt.Sprintf("%s/%d", kube.Index, p.job.Pods))
	add("meet", p.job.MeetAddress())
	return err
}

// value returns what stands for a flag's value in the pods.
func (p packer) value(flag, value string) (string, error) {
	var data []byte
	var err error
	switch flag {
	case "header":
		return p.job.Hidden(value), nil
	case "body":
		if data, err = httpload.ReadBody(strings.TrimPrefix(value, "@")); err != nil && inlineJSON.MatchString(value) {
			data, err = []byte(value), nil
		}
	case "cacert", "cert", "key":
		data, err = os.ReadFile(value)
	case "proto":
		data = p.plan.Types.DescriptorSet()
	case "csv", "queries":
		data, err = readLoadFile("--"+flag, value, p.stdin, io.ReadAll)
	case "targets":
		data, err = p.targets(value)
	default:
		return kube.Literal(value), nil
	}
	if err == nil && len(data) == 0 && flag != "body" {
		err = fmt.Errorf("--%s cannot be read a second time, as a pipe cannot: save it in a file", flag)
	}
	return p.job.File(data), err
}

// targets packs the bodies that a file of targets names, too.
func (p packer) targets(path string) ([]byte, error) {
	text, err := readLoadFile("--targets", path, p.stdin, io.ReadAll)
	if err != nil {
		return nil, err
	}
	var packed []byte
	bodies := map[string]string{}
	for line := range bytes.Lines(text) {
		if name, isBody := strings.CutPrefix(strings.TrimSpace(string(line)), "@"); isBody {
			if name = strings.TrimSpace(name); bodies[name] == "" {
				body, err := httpload.ReadBody(bodyPath(path, name))
				if err != nil {
					return nil, err
				}
				bodies[name] = p.job.File(body)
			}
			line = []byte("@" + bodies[name] + "\n")
		}
		packed = append(packed, line...)
	}
	return packed, nil
}

// bodyPath looks for a target's body in the working folder, and then beside the file of targets.
func bodyPath(targets, body string) string {
	if _, err := os.Stat(body); err != nil && !filepath.IsAbs(body) {
		return filepath.Join(filepath.Dir(targets), body)
	}
	return body
}
