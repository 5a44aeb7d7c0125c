package kube

import (
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/template"
	"time"
)

// MeetPort is where a Job's first pod waits for the others.
const MeetPort = 7077

const (
	filesDir   = "/load"
	secretSize = 1 << 20 // Kubernetes' limit
)

// A Job is an Indexed Job whose pods all run lagwhy with the same arguments, and can reach the first of them by name.
type Job struct {
	Name      string
	Image     string
	Pods      int
	Deadline  time.Duration // 0 for none
	Arguments []string      // as Kubernetes takes them: see Literal

	Files, Variables map[string][]byte // in a Secret
}

// NewJob returns a Job with a name of its own.
func NewJob(image string, pods int) *Job {
	return &Job{Name: "lagwhy-load-" + strings.ToLower(rand.Text()[:5]), Image: image, Pods: pods, Files: map[string][]byte{}, Variables: map[string][]byte{}}
}

// Index is an argument's way to say the pod's number, from 0.
const Index = "$(JOB_COMPLETION_INDEX)"

// Literal keeps Kubernetes from expanding anything in an argument.
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Hidden returns an argument's way to say text that is not to be seen by whoever can list pods.
func (j *Job) Hidden(text string) string {
	name := fmt.Sprint("LOAD_", len(j.Variables)+1)
	j.Variables[name] = []byte(text)
	return "$(" + name + ")"
}

// File returns the path at which the pods will find data.
func (j *Job) File(data []byte) string {
	name := fmt.Sprint("file-", len(j.Files)+1)
	j.Files[name] = data
	return filesDir + "/" + name
}

// MeetAddress is that of the first pod, as the others reach it.
func (j *Job) MeetAddress() string { return fmt.Sprintf("%s-0.%[1]s:%d", j.Name, MeetPort) }

//go:embed job.yaml
var jobText string

// Write writes the Job, its Service and any Secret as YAML.
func (j *Job) Write(w io.Writer) error {
	size := 0
	for _, group := range []map[string][]byte{j.Files, j.Variables} {
		for _, data := range group {
			size += len(data)
		}
	}
	if size > secretSize {
		return errors.New("the load's files come to more than the 1 MB that a Secret holds: use fewer requests or rows, --var in place of --csv, or reflection in place of --proto")
	}
	t, err := template.New("job").Funcs(template.FuncMap{
		"base64": base64.StdEncoding.EncodeToString,
		"quote":  quote,
		"whole":  func(d time.Duration) int64 { return int64(d / time.Second) },
		"dir":    func() string { return filesDir },
	}).Parse(jobText)
	if err != nil {
		return err
	}
	return t.Execute(w, j)
}

// quote relies on a JSON string being a YAML one.
func quote(text string) (string, error) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(text)
	return strings.TrimSpace(quoted.String()), err
}
