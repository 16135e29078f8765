package podspec

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Dependencies are what a pod's translation reads from its Env. When one of them comes, changes or goes, Workload may
// answer differently.
type Dependencies struct {
	// Namespaces is set if the labels of every namespace count.
	Namespaces bool
	// Claims are in the pod's namespace, and need not exist. Volumes are those that the claims name now.
	// A pod that has claims also depends on the storage classes.
	Claims, Volumes []string
}

// DependsOn returns a pod's Dependencies, whether or not its translation succeeds. A bound pod has no claims or volumes.
func DependsOn(pod *v1.Pod, env Env) Dependencies {
	near, apart := affinity(pod), antiAffinity(pod)
	d := Dependencies{
		Namespaces: anyListsNamespaces(near.RequiredDuringSchedulingIgnoredDuringExecution, near.PreferredDuringSchedulingIgnoredDuringExecution) ||
			anyListsNamespaces(apart.RequiredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution),
	}
	if pod.Spec.NodeName != "" {
		return d
	}
	for i := range pod.Spec.Volumes {
		name := claimName(pod, &pod.Spec.Volumes[i])
		if name == "" {
			continue
		}
		d.Claims = append(d.Claims, name)
		if claim := env.Claim(pod.Namespace, name); claim != nil && claim.Spec.VolumeName != "" {
			d.Volumes = append(d.Volumes, claim.Spec.VolumeName)
		}
	}
	return d
}

func anyListsNamespaces(hard []v1.PodAffinityTerm, soft []v1.WeightedPodAffinityTerm) bool {
	return slices.ContainsFunc(hard, func(term v1.PodAffinityTerm) bool { return listsNamespaces(&term) }) ||
		slices.ContainsFunc(soft, func(w v1.WeightedPodAffinityTerm) bool { return listsNamespaces(&w.PodAffinityTerm) })
}
