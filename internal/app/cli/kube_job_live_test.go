//go:build live && linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/report"
)

// An image is the release's, unpacked.
type image struct {
	root   string
	Config struct {
		Entrypoint, Env []string
		WorkingDir      string
	}
}

func unpackImage(t *testing.T) (im image) {
	if os.Geteuid() != 0 {
		testenv.Lacks(t, "needs root, to run the image's files as the only ones")
	}
	w := workspace{t, t.TempDir()}
	release := exec.Command(filepath.Join(testenv.Root(), "scripts", "release"), "v0.0.0-ci", "linux/"+runtime.GOARCH)
	release.Env = append(os.Environ(), "DIST="+w.dir, "GOFLAGS=")
	if out, err := release.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// skopeo checks the layout and its digests, and picks the platform.
	const archive = "oci-archive:v0.0.0-ci/lagwhy_0.0.0-ci_image.tar:v0.0.0-ci"
	w.run(0, testenv.Program(t, "skopeo"), "copy --insecure-policy "+archive+" dir:copy")
	config, _ := w.run(0, "skopeo", "inspect --config "+archive)
	var manifest struct{ Layers []struct{ Digest string } }
	if json.Unmarshal([]byte(config), &im) != nil || json.Unmarshal(mustRead(t, filepath.Join(w.dir, "copy", "manifest.json")), &manifest) != nil {
		t.Fatalf("cannot read the image: %s", config)
	}
	im.root = filepath.Join(w.dir, "root")
	w.run(0, "mkdir", "-m 755 root root/load")
	for _, layer := range manifest.Layers {
		w.run(0, "tar", "-C root -xpzf copy/"+strings.TrimPrefix(layer.Digest, "sha256:"))
	}
	return im
}

// A jobPod is what the Job controller made of the template.
type jobPod struct {
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Spec struct {
		Hostname, Subdomain string
		SecurityContext     struct{ RunAsUser uint32 }
		Containers          []struct {
			Args []string
			Env  []struct {
				Name      string
				ValueFrom struct{ SecretKeyRef struct{ Key string } }
			}
		}
	}
}

// command does the kubelet's part: it expands the arguments, and runs them in the image as the pod's user.
func (p jobPod) command(t *testing.T, im image, secret map[string][]byte) *exec.Cmd {
	container, values := p.Spec.Containers[0], map[string]string{"$$": "$"}
	for _, v := range container.Env {
		if values["$("+v.Name+")"] = string(secret[v.ValueFrom.SecretKeyRef.Key]); v.Name == "JOB_COMPLETION_INDEX" {
			values["$("+v.Name+")"] = p.Metadata.Annotations["batch.kubernetes.io/job-completion-index"]
		}
	}
	cmd := exec.CommandContext(t.Context(), im.Config.Entrypoint[0])
	for _, argument := range container.Args {
		cmd.Args = append(cmd.Args, regexp.MustCompile(`\$\$|\$\(\w+\)`).ReplaceAllStringFunc(argument, func(ref string) string { return values[ref] }))
	}
	user := p.Spec.SecurityContext.RunAsUser
	cmd.Dir, cmd.Env, cmd.SysProcAttr = im.Config.WorkingDir, im.Config.Env, &syscall.SysProcAttr{Chroot: im.root, Credential: &syscall.Credential{Uid: user, Gid: user}}
	return cmd
}

func testLoadJob(t *testing.T, k kubernetes) {
	var mu sync.Mutex
	seen := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		seen[fmt.Sprint(r.URL, " ", r.Header.Get("Authorization"), " ", string(body))]++
	}))
	defer server.Close()
	im, w := unpackImage(t), workspace{t, t.TempDir()}
	w.write("body", "of {{id}}")
	w.write("targets", "POST "+server.URL+"/{{id}}\n@body\n")
	c := k.lagwhy(t, "load", "--kubernetes", "3", "--targets", filepath.Join(w.dir, "targets"), "-H", "Authorization: $(HOME) secret", "--var", "id=counter", "--rate", "100", "-n", "100")
	manifest := c.wantStatus(t, 0).stdout.String()
	name := regexp.MustCompile(`lagwhy-load-\w+`).FindString(manifest)
	k.Kubectl("", "create", "namespace", "strict")
	k.Kubectl("", "label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
	k.Kubectl(manifest, "create", "--namespace=strict", "-f", "-")

	var pods struct{ Items []jobPod }
	var secret struct{ Data map[string][]byte }
	var listed string
	k.Until("the Job's pods", func() bool {
		listed = k.Kubectl("", "get", "pods", "--namespace=strict", "-l", "job-name="+name, "-o", "json")
		return json.Unmarshal([]byte(listed), &pods) == nil && len(pods.Items) == 3
	})
	if err := json.Unmarshal([]byte(k.Kubectl("", "get", "secret", name, "--namespace=strict", "-o", "json")), &secret); err != nil || strings.Contains(listed, "(HOME)") {
		t.Fatalf("%v, or the header is in the pods:\n%s", err, listed)
	}
	for key, data := range secret.Data {
		if err := os.WriteFile(filepath.Join(im.root, "load", key), data, 0o644); err != nil {
			t.Fatal(err)
		}
	}

	// The cluster's DNS is stood in for, and the first pod comes last.
	first, meet := pods.Items[0].Spec, collecttest.FreeAddress(t)
	logs := make([]string, len(pods.Items))
	var running sync.WaitGroup
	for i, pod := range pods.Items {
		cmd := pod.command(t, im, secret.Data)
		if last := &cmd.Args[len(cmd.Args)-1]; strings.HasPrefix(*last, "--meet="+first.Hostname+"."+first.Subdomain+":") {
			*last = "--meet=" + meet
		} else {
			t.Fatalf("%s is not the first pod's name", *last)
		}
		running.Go(func() {
			if i == 0 {
				time.Sleep(time.Second)
			}
			out, err := cmd.CombinedOutput()
			for line := range strings.Lines(string(out)) {
				logs[i] += "[pod/" + pod.Metadata.Name + "/load] " + line
			}
			if err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	running.Wait()
	for id := 1; id <= 100; id++ {
		if request := fmt.Sprintf("/%d $(HOME) secret of %[1]d", id); seen[request] != 1 || len(seen) != 100 {
			t.Fatalf("want %q once among 100, got %v", request, seen)
		}
	}

	var r report.Report
	w.write("all.log", strings.Join(logs, "")+logs[0])
	if w.decode(0, "analyze all.log --format json", &r); r.Load.Requests != 100 || r.Load.Merged != 3 || r.Load.Seconds > 1.9 {
		t.Errorf("want 100 requests of three pods that ran together, got %+v", r.Load)
	}
	w.write("some.log", logs[0]+logs[1])
	_, stderr := w.lagwhy(2, "analyze some.log --fail-on problem")
	collecttest.WantText(t, stderr, "2 of its 3 pods")
	w.write("last.log", logs[2])
	if stdout, _ := w.lagwhy(0, "analyze some.log last.log"); strings.Contains(stdout, "of its 3 pods") {
		t.Errorf("logs in two files are not taken together:\n%s", stdout)
	}
}
