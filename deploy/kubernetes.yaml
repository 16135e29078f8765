# Three servers, from the secrets berth-0, berth-1 and berth-2: see docs/deployment.md.
apiVersion: v1
kind: Service
metadata:
  name: berth
spec:
  clusterIP: None
  # No server is ready before they have found each other.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: berth}
  ports:
    - {name: https, port: 7420}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: berth
spec:
  serviceName: berth
  replicas: 3
  # The cluster forms only once all three are up.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: berth}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth}
    spec:
      automountServiceAccountToken: false
      # Service links are variables that start with BERTH_, as the server's own settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: berth}
      containers:
        - name: berth
          image: registry.example.com/berth:VERSION
          args: [server, --config, /etc/berth/$(POD_NAME)/server.yaml, --data-dir, /var/lib/berth/server]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: https, containerPort: 7420}
          # A large state takes a while to check and load.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          # A restart cannot bring a quorum back, so liveness does not ask for one.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/berth}
            - {name: berth-0, mountPath: /etc/berth/berth-0, readOnly: true}
            - {name: berth-1, mountPath: /etc/berth/berth-1, readOnly: true}
            - {name: berth-2, mountPath: /etc/berth/berth-2, readOnly: true}
      volumes:
        - {name: berth-0, secret: {secretName: berth-0, defaultMode: 0440}}
        - {name: berth-1, secret: {secretName: berth-1, defaultMode: 0440}}
        - {name: berth-2, secret: {secretName: berth-2, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
