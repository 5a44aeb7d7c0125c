package capture

import "time"

// A Pod is what Kubernetes says of the target's container, as of the end of the
// window. An amount is zero if it is not set, or is set where lagwhy does not read: in the image, a ConfigMap or a Secret.
type Pod struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Container string `json:"container"`

	CPULimit      float64 `json:"cpu_limit,omitempty"` // cores
	CPURequest    float64 `json:"cpu_request,omitempty"`
	MemoryLimit   int64   `json:"memory_limit,omitempty"` // bytes
	MemoryRequest int64   `json:"memory_request,omitempty"`

	// From the container's environment.
	GOMEMLIMIT int64 `json:"gomemlimit,omitempty"` // bytes
	GOMAXPROCS int   `json:"gomaxprocs,omitempty"`
	GOGC       int   `json:"gogc,omitempty"` // -1 for off

	Restarts int  `json:"restarts,omitempty"`
	LastExit Exit `json:"last_exit,omitzero"` // Kubernetes keeps no earlier one
}

// An Exit is how a container ended.
type Exit struct {
	At        time.Time `json:"at,omitzero"`
	Status    int       `json:"status"`
	Reason    string    `json:"reason,omitempty"` // in Kubernetes' word, such as Error
	OOMKilled bool      `json:"oom_killed,omitempty"`
}
