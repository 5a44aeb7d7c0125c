package kube

import (
	"encoding/json"
	"time"
)

// These are the fields of the API's objects that lagwhy reads.

type metadata struct {
	Name, Namespace, UID string
	Labels, Annotations  map[string]string
	OwnerReferences      []struct{ Kind, Name, UID string }
	DeletionTimestamp    *time.Time
}

// A workload is a Deployment, a StatefulSet or a DaemonSet.
type workload struct {
	Metadata metadata
	Spec     struct{ Selector labelSelector }
}

type labelSelector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	}
}

type service struct {
	Metadata metadata
	Spec     struct {
		Selector map[string]string
		Ports    []struct {
			Name       string
			Port       int
			TargetPort intOrString
		}
	}
}

type intOrString string

func (s *intOrString) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = intOrString(data)
	return nil
}

type pod struct {
	Metadata metadata
	Spec     struct {
		Containers, InitContainers []container
		Resources                  resources
	}
	Status struct {
		Phase, Reason, PodIP                     string
		ContainerStatuses, InitContainerStatuses []containerStatus
	}
}

type container struct {
	Name  string
	Ports []struct {
		Name, Protocol string
		ContainerPort  int
	}
	Env []struct {
		Name, Value string
		ValueFrom   *struct {
			ResourceFieldRef *struct{ ContainerName, Resource, Divisor string }
		}
	}
	Resources resources
}

type resources struct{ Limits, Requests map[string]string }

type containerStatus struct {
	Name             string
	RestartCount     int
	State, LastState containerState
	Resources        *resources // those in force, which differ from the spec's while a pod is resized
}

type containerState struct {
	Waiting    *struct{ Reason string }
	Terminated *struct {
		Reason     string
		ExitCode   int
		FinishedAt time.Time
	}
}
