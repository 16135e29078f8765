# Two bridges, with the token and CA from the secret berth-kube: see docs/kubernetes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-kube
  namespace: berth
spec:
  # Both are active, so there is no lease to wait for.
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: berth-kube}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-kube}
    spec:
      # The bridge cannot place itself.
      schedulerName: default-scheduler
      serviceAccountName: berth-kube
      # Service links are variables that start with BERTH_, as the bridge's own settings do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          # A required rule would stall an update on a cluster of two Nodes.
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: berth-kube}
      containers:
        - name: berth-kube
          image: registry.example.com/berth-kube:VERSION
          args:
            - --server=berth-0.berth:7420,berth-1.berth:7420,berth-2.berth:7420
            - --ca-file=/etc/berth/ca.crt
            - --token-file=/etc/berth/bridge.token
            - --listen=:7430
            # This needs rbac-write-labels.yaml too.
            # - --write-labels
          ports:
            - {name: http, containerPort: 7430}
          # A restart cannot bring Berth or the API server back, so liveness asks for neither.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/berth, readOnly: true}
      volumes:
        - {name: credentials, secret: {secretName: berth-kube, defaultMode: 0440}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth-kube
  namespace: berth
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth-kube}
