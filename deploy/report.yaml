# Merges the shards that suite.yaml has left on the volume, with the trend over the
# earlier nights. The job's log names the index, and any shard that is missing.
apiVersion: batch/v1
kind: Job
metadata:
  name: oncecheck-report
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: checker
          image: oncecheck:local
          workingDir: /results
          args: [report, nights]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: oncecheck-results}
