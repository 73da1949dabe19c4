# One run against server.yaml's replicas, which leaves its files in nlq-results.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: nlq-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nlq-learner
spec:
  # A second pod would resume unattended. Raise this only for a simulated plant.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {fsGroup: 10001}
      containers:
        - name: learner
          image: nlq-learner
          imagePullPolicy: IfNotPresent
          args:
            - learn
            - dns:///nlq-server:50051
            - --out=run
            - --resume
            - --wait=300
            - --retry-for=300
            - --token-file=/secrets/token
            - --tls-ca=/secrets/tls.crt
          resources:
            requests: {cpu: "1", memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: results, mountPath: /results}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - {name: results, persistentVolumeClaim: {claimName: nlq-results}}
        - name: secrets
          secret:
            secretName: nlq
            items: [{key: token, path: token}, {key: tls.crt, path: tls.crt}]
