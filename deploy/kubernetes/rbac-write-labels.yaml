# What berth-kube needs for --write-labels, besides rbac.yaml. Kubernetes cannot limit a patch to labels and taints.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-kube-write-labels
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-kube-write-labels
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-kube-write-labels}
subjects:
  - {kind: ServiceAccount, name: berth-kube, namespace: berth}
