# What berth-kube needs to mirror Nodes and bind pods: see docs/kubernetes.md.
apiVersion: v1
kind: Namespace
metadata:
  name: berth
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-kube
  namespace: berth
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-kube
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/binding, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-kube
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-kube}
subjects:
  - {kind: ServiceAccount, name: berth-kube, namespace: berth}
