//go:build live && linux

package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/fleet/fleettest"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/collect/kube/kubetest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// workload is any of the three kinds. Its pods serve pprof on their last port, which only a search finds.
func workload(kind, name, labels, more string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  %s
  selector: {matchLabels: {%[4]s}, matchExpressions: [{key: tier, operator: NotIn, values: [a, b]}]}
  template:
    metadata:
      labels: {%[4]s, of: %[2]s}
    spec:
      nodeName: node
      tolerations: [{operator: Exists}]
      containers:
      - name: app
        image: app
        ports: [{name: http, containerPort: 8080}]
        resources: {limits: {cpu: 500m, memory: 256Mi}}
        env:
        - {name: PASSWORD, value: secret-password}
        - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
---`, kind, name, more, labels)
}

const serviceAndRole = `
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {selector: {of: shop}, ports: [{name: web, port: 80, targetPort: http}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: ["", apps], resources: [pods, statefulsets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: User, name: guest}]
`

// A kubernetes is a cluster with the workloads above.
type kubernetes struct {
	*kubetest.Cluster
	service string // the binary
}

func (k kubernetes) lagwhy(t *testing.T, args ...string) *collector {
	c := newCollector(t, args...)
	c.Env = append(c.Env, k.Environment()...)
	return c
}

func (k kubernetes) instance(t *testing.T, traits ...string) *fleettest.Instance {
	in, err := fleettest.Start(k.service, traits...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(in.Stop)
	return in
}

func (k kubernetes) noForwardIsLeft() {
	k.Until("the forwards to end", func() bool { return k.Forwards() == 0 })
}

func TestKubernetes(t *testing.T) {
	testenv.Lagwhy(t)
	k := kubernetes{kubetest.Start(t), testenv.BuildOnce(t, fleettest.Dir())}
	k.Kubectl(workload("Deployment", "shop", "app: shop", "replicas: 3")+workload("Deployment", "shop-canary", "app: shop", "replicas: 1")+
		workload("StatefulSet", "db", "app: db", "replicas: 3\n  podManagementPolicy: Parallel")+workload("DaemonSet", "logs", "app: logs", "")+serviceAndRole,
		"create", "--validate=false", "-f", "-")
	var all sync.WaitGroup
	for name, test := range map[string]func(*testing.T, kubernetes){
		"the slow pod of three":   testSlowPod,
		"pods that are not there": testPodsThatGo,
		"refusals":                testKubernetesRefusals,
	} {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, k) }) })
	}
	all.Wait()
	k.noForwardIsLeft()
	t.Run("watch", func(t *testing.T) { testWatchPod(t, k) })
	t.Run("a Job of load, from the image", func(t *testing.T) { testLoadJob(t, k) })
}

func testSlowPod(t *testing.T, k kubernetes) {
	pods := k.Pods("of=shop", 3)
	for i, traits := range [][]string{nil, {"-bad"}, nil} {
		in := k.instance(t, traits...)
		k.Run(pods[i], map[int]string{8080: in.Address})
		go func() { // the pod's own traffic
			for ticks := time.Tick(20 * time.Millisecond); t.Context().Err() == nil; <-ticks {
				go func() {
					if response, err := http.Get("http://" + in.Address + "/work"); err == nil {
						response.Body.Close()
					}
				}()
			}
		}()
	}
	k.Run(k.Pods("of=shop-canary", 1)[0], nil)
	c := k.lagwhy(t, "diagnose", "k8s:deploy/shop/admin", "--duration", "3s", "--format", "json").wantStatus(t, 0)
	r := c.fleetReport(t)
	if len(r.Fleet.Instances) != 3 || len(r.Fleet.Unanswered) > 0 || len(r.Fleet.Outliers) == 0 || r.Fleet.Outliers[0].Name != pods[1] {
		t.Fatalf("want three pods without the canary, and %s as the outlier:\n%s", pods[1], &c.stdout)
	}
	saved := c.captures(t, "shop-*/*.lagwhy", 3)[0]
	want := capture.Pod{Name: pods[0], Namespace: "default", Container: "app", CPULimit: 0.5, CPURequest: 0.5, MemoryLimit: 256 << 20, MemoryRequest: 256 << 20, GOMEMLIMIT: 256 << 20}
	if saved.Pod != want || saved.Process.MemoryLimit != want.GOMEMLIMIT || len(saved.Shortfalls) > 0 {
		t.Errorf("the capture says %+v", saved.Manifest)
	}
	wantNoSecret(t, c, filepath.Join(c.Dir, r.Capture))

	// A Service's own port stands for the pods' port behind it.
	r = k.lagwhy(t, "diagnose", "k8s:svc/shop:80/admin", "--sample", "1", "--duration", "1s", "--format", "json").wantStatus(t, 0).fleetReport(t)
	if r.Fleet.Sample.Of != 3 || len(r.Fleet.Instances) != 1 {
		t.Errorf("behind the Service: %+v", r.Fleet)
	}
}

// testPodsThatGo has one pod that stays, one that is killed in the window, and one that is never started.
func testPodsThatGo(t *testing.T, k kubernetes) {
	pods, stays, doomed := k.Pods("of=db", 3), k.instance(t), k.instance(t)
	var dead sync.Once
	front := inFront(t, doomed.Address, func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/profile") {
			dead.Do(func() {
				k.Run(pods[1], nil)
				k.Report(pods[1], fmt.Sprintf(`{"containerStatuses": [{"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": 1,
					"lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": %q}}}]}`, time.Now().Format(time.RFC3339)))
				doomed.Stop()
			})
			panic(http.ErrAbortHandler)
		}
		return true
	})
	k.Run(pods[0], map[int]string{8080: stays.Address})
	k.Run(pods[1], map[int]string{8080: strings.TrimPrefix(front, "http://")})
	c := k.lagwhy(t, "diagnose", "k8s:sts/db:http/admin", "--load", "http://"+stays.Address+"/work", "--duration", "2s", "--format", "json", "--fail-on", "problem")
	collecttest.WantText(t, &c.wantStatus(t, 2).stderr, "db-1: the container ended during the window: it was killed for want of memory", "db-2: is not running (Pending)")
	collecttest.WantText(t, &c.stdout, "The container was killed for want of memory during the window, and has had 1 restart")
	saved := c.captures(t, "db-*/*.lagwhy", 2)
	if len(saved[0].Shortfalls) > 0 || saved[1].Pod.Restarts != 1 || !saved[1].Pod.LastExit.OOMKilled {
		t.Errorf("the captures say %+v and %+v", saved[0].Manifest, saved[1].Manifest)
	}
}

func testKubernetesRefusals(t *testing.T, k kubernetes) {
	pod := k.Pods("of=logs", 1)[0]
	k.Run(pod, map[int]string{8080: k.instance(t).Address})
	for args, want := range map[string]string{
		"diagnose k8s:ds/logs --context guest":     "the verb get on the resource daemonsets.apps in the namespace default",
		"diagnose k8s:sts/db --context guest":      "the verb list on the resource pods",
		"diagnose k8s:pod/POD --context guest":     "the verb create on the resource pods/portforward",
		"diagnose k8s:deploy/shop --namespace qa":  "Kubernetes has no namespace called qa",
		"diagnose k8s:deploy/shopp":                "Kubernetes has no deployment called shopp",
		"diagnose k8s:pod/POD --context elsewhere": "elsewhere",
		"diagnose k8s:pod/POD:9":                   "nothing listening on port 9",
		"diagnose k8s:ds/logs":                     "serves no profiles on 6060, 6061, 8080",
		"watch k8s:sts/db":                         "has 3 pods: name one, as in k8s:pod/db-0",
	} {
		c := k.lagwhy(t, strings.Fields(strings.ReplaceAll(args, "POD", pod))...)
		collecttest.WantText(t, &c.wantStatus(t, 2).stderr, want)
	}
}

func testWatchPod(t *testing.T, k kubernetes) {
	pod := k.Pods("of=logs", 1)[0]
	k.Run(pod, map[int]string{8080: k.instance(t).Address})
	c := k.lagwhy(t, "watch", "k8s:ds/logs:8080/admin", "--trigger", "goroutines>1", "--no-open", "--format", "json")
	c.interruptAt(t, ": recording")
	var state struct{ Target string }
	if err := json.Unmarshal([]byte(c.wantStatus(t, 0).stdout.String()), &state); err != nil || state.Target != "k8s:pod/"+pod {
		t.Errorf("got %v in %s", err, &c.stdout)
	}
	if saved := c.captures(t, "lagwhy-captures/*.lagwhy", 1)[0]; saved.Pod.Name != pod || len(saved.Of(capture.Heap)) == 0 {
		t.Errorf("after Ctrl-C, the capture says %+v", saved.Manifest)
	}
	k.noForwardIsLeft()

	killed := k.lagwhy(t, "watch", "k8s:pod/"+pod+":8080/admin", "--no-open")
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	k.Until("a forward", func() bool { return k.Forwards() == 1 })
	_, _ = killed.Process.Kill(), killed.Wait()
	k.noForwardIsLeft()
}
