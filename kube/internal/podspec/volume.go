package podspec

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bindCompleted is the annotation by which the volume controller says that a claim's volumeName is final.
const bindCompleted = "pv.kubernetes.io/bind-completed"

// selectedNode is the annotation by which a scheduler has a claim's volume made for a Node.
const selectedNode = "volume.kubernetes.io/selected-node"

// zoneLabels tie a volume to Nodes. On a Node that lacks an old key, the new one stands in for it.
var zoneLabels = []struct{ key, standIn string }{
	{key: v1.LabelTopologyZone},
	{key: v1.LabelTopologyRegion},
	{v1.LabelFailureDomainBetaZone, v1.LabelTopologyZone},
	{v1.LabelFailureDomainBetaRegion, v1.LabelTopologyRegion},
}

// claimName returns the claim behind one of a pod's volumes, or "" if it has none.
func claimName(pod *v1.Pod, volume *v1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return pod.Name + "-" + volume.Name
	}
	return ""
}

// inlineDisk names the kind of a volume for which kube-scheduler keeps two users of one disk off a Node.
func inlineDisk(volume *v1.Volume) string {
	switch {
	case volume.GCEPersistentDisk != nil:
		return "gcePersistentDisk"
	case volume.AWSElasticBlockStore != nil:
		return "awsElasticBlockStore"
	case volume.ISCSI != nil:
		return "iscsi"
	case volume.RBD != nil:
		return "rbd"
	}
	return ""
}

func (t *translation) addVolumes() error {
	for i := range t.pod.Spec.Volumes {
		// The field has the name and not the index, because the bridge drops volumes of other kinds from its cache.
		source := &t.pod.Spec.Volumes[i]
		field := "spec.volumes[name=" + source.Name + "]"
		if kind := inlineDisk(source); kind != "" {
			return &Refusal{field + "." + kind, "Berth does not check a disk that is named in the pod for other users; use a claim"}
		}
		if claimName(t.pod, source) == "" {
			continue
		}
		volume, err := t.boundVolume(field, source)
		if err != nil {
			return err
		}
		for _, nodes := range volumeNodes(volume) {
			if err := t.requireHosts(field, nodes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *translation) boundVolume(field string, source *v1.Volume) (*v1.PersistentVolume, error) {
	name := claimName(t.pod, source)
	wait := func(why string) error { return &Wait{fmt.Sprintf("%s: the claim %s %s", field, name, why)} }
	claim := t.env.Claim(t.pod.Namespace, name)
	switch {
	case claim == nil:
		return nil, wait("does not exist")
	case claim.DeletionTimestamp != nil:
		return nil, wait("is being deleted")
	case source.Ephemeral != nil && !metav1.IsControlledBy(claim, t.pod):
		return nil, wait("was not created for this pod")
	case slices.Contains(claim.Spec.AccessModes, v1.ReadWriteOncePod):
		return nil, &Refusal{field, fmt.Sprintf("the claim %s has the access mode ReadWriteOncePod, which Berth does not support", name)}
	case t.waitsForScheduler(claim):
		return nil, &Refusal{field, fmt.Sprintf("the claim %s is not bound, and its class %s has volumeBindingMode WaitForFirstConsumer; "+
			"Berth does not choose volumes, so use a class with Immediate", name, className(claim))}
	case claim.Spec.VolumeName == "" || !metav1.HasAnnotation(claim.ObjectMeta, bindCompleted):
		return nil, wait("is not bound")
	}
	volume := t.env.Volume(claim.Spec.VolumeName)
	if volume == nil || claim.Status.Phase == v1.ClaimLost {
		return nil, wait("has lost its volume " + claim.Spec.VolumeName)
	}
	return volume, nil
}

// waitsForScheduler reports whether a claim stays unbound until a scheduler has chosen its volume or its Node.
func (t *translation) waitsForScheduler(claim *v1.PersistentVolumeClaim) bool {
	if claim.Spec.VolumeName != "" || metav1.HasAnnotation(claim.ObjectMeta, selectedNode) || className(claim) == "" {
		return false
	}
	class := t.env.Class(className(claim))
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// className lets the old annotation win over the field, as Kubernetes does.
func className(claim *v1.PersistentVolumeClaim) string {
	if name, ok := claim.Annotations[v1.BetaStorageClassAnnotation]; ok || claim.Spec.StorageClassName == nil {
		return name
	}
	return *claim.Spec.StorageClassName
}

// volumeNodes returns the selectors that a Node must all match to reach a volume.
func volumeNodes(volume *v1.PersistentVolume) []anyOf {
	var selectors []anyOf
	if a := volume.Spec.NodeAffinity; a != nil && a.Required != nil {
		selectors = append(selectors, nodeTerms(a.Required.NodeSelectorTerms...))
	}
	// kube-scheduler takes a Node with none of the labels to be in a cluster of one zone.
	var unzoned allOf
	for _, label := range zoneLabels {
		unzoned = append(unzoned, absent(label.key))
	}
	for _, label := range zoneLabels {
		zones := strings.Split(volume.Labels[label.key], "__")
		if slices.Contains(zones, "") {
			continue // the label is missing, or kube-scheduler cannot read it either
		}
		nodes := anyOf{{in(label.key, zones...)}, unzoned}
		if label.standIn != "" {
			nodes = append(nodes, allOf{absent(label.key), in(label.standIn, zones...)})
		}
		selectors = append(selectors, nodes)
	}
	return selectors
}

// volumeLabels returns the keys of the Node labels that volumeNodes reads.
func volumeLabels(volume *v1.PersistentVolume) (keys []string) {
	if a := volume.Spec.NodeAffinity; a != nil && a.Required != nil {
		for _, term := range a.Required.NodeSelectorTerms {
			for _, e := range term.MatchExpressions {
				keys = append(keys, e.Key)
			}
		}
	}
	var zoned bool
	var zoneKeys []string
	for _, label := range zoneLabels {
		zoned, zoneKeys = zoned || volume.Labels[label.key] != "", append(zoneKeys, label.key)
	}
	if zoned {
		keys = append(keys, zoneKeys...)
	}
	return keys
}
