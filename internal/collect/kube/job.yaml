{{- if or .Files .Variables -}}
# The load's headers and files.
apiVersion: v1
kind: Secret
metadata:
  name: {{.Name}}
  labels: {app.kubernetes.io/instance: {{.Name}}}
data:
{{- range $name, $data := .Files}}
  {{$name}}: "{{base64 $data}}"
{{- end}}
{{- range $name, $data := .Variables}}
  {{$name}}: "{{base64 $data}}"
{{- end}}
---
{{end -}}
# This gives the pods names, so that they can wait for one another.
apiVersion: v1
kind: Service
metadata:
  name: {{.Name}}
  labels: {app.kubernetes.io/instance: {{.Name}}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/instance: {{.Name}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{.Name}}
  labels: {app.kubernetes.io/instance: {{.Name}}}
spec:
  completionMode: Indexed
  completions: {{.Pods}}
  parallelism: {{.Pods}}
  backoffLimit: 0 # a pod that ran again would do so alone
{{- if .Deadline}}
  activeDeadlineSeconds: {{whole .Deadline}}
{{- end}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lagwhy, app.kubernetes.io/instance: {{.Name}}}
    spec:
      subdomain: {{.Name}}
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: load
        image: {{quote .Image}}
        args:
{{- range .Arguments}}
        - {{quote .}}
{{- end}}
        # A limit on CPU would throttle the load, and show as the service's latency.
        resources: {requests: {cpu: 500m, memory: 128Mi}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- if .Variables}}
        env:
{{- range $name, $_ := .Variables}}
        - {name: {{$name}}, valueFrom: {secretKeyRef: {name: {{$.Name}}, key: {{$name}}}}}
{{- end}}
{{- end}}
{{- if .Files}}
        volumeMounts: [{name: files, mountPath: {{dir}}, readOnly: true}]
      volumes: [{name: files, secret: {secretName: {{.Name}}}}]
{{- end}}
