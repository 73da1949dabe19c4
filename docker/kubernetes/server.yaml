# Replicas of a plant server. They need the ConfigMap nlq-plant and the Secret
# nlq: see docs/deployment.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nlq-server
spec:
  replicas: 4
  selector:
    matchLabels: {app: nlq-server}
  template:
    metadata:
      labels: {app: nlq-server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: server
          image: nlq-server
          imagePullPolicy: IfNotPresent
          args:
            - plant.yaml
            - --listen=0.0.0.0:50051
            # The kubelet's gRPC probes can't use TLS.
            - --health-listen=0.0.0.0:50052
            - --token-file=/secrets/token
            - --tls-cert=/secrets/tls.crt
            - --tls-key=/secrets/tls.key
          ports:
            - {name: grpc, containerPort: 50051}
          startupProbe: {grpc: {port: 50052}, periodSeconds: 2, failureThreshold: 60}
          readinessProbe: {grpc: {port: 50052}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50052}, periodSeconds: 10, timeoutSeconds: 10}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 4Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: plant, mountPath: /plants, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: plant, configMap: {name: nlq-plant}}
        - {name: secrets, secret: {secretName: nlq}}
        - {name: scratch, emptyDir: {}}
---
# Headless, so that its name gives the learner the address of every replica.
apiVersion: v1
kind: Service
metadata:
  name: nlq-server
spec:
  clusterIP: None
  selector: {app: nlq-server}
  ports:
    - {name: grpc, port: 50051}
