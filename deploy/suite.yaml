# A suite in four shards, one to a pod, on the simulator. It needs Kubernetes 1.33
# and a volume that all pods can write to and lock files on. See docs/ci.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: oncecheck-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: oncecheck-suite
spec:
  completionMode: Indexed
  completions: 4 # Keep SHARDS the same.
  parallelism: 4
  # A pod that is evicted or killed is replaced, and the new one resumes its shard.
  # One that ended by itself has given its result, which no second try may replace.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      - action: FailIndex
        onExitCodes: {containerName: checker, operator: In, values: [1, 2]}
  activeDeadlineSeconds: 7200
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: checker
          image: oncecheck:local
          workingDir: /results
          env:
            - {name: SHARDS, value: "4"}
            - name: JOB
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}
          command:
            - bash
            - -euc
            - |
              # The first pod settles the date, and with it the seeds, for all.
              mkdir -p "nights/$JOB"
              ln -s "$(date -u +%F)" "nights/$JOB/night" 2>/dev/null || true
              night=$(readlink "nights/$JOB/night")
              shard=$((JOB_COMPLETION_INDEX + 1))
              exec checker suite --runtime builtin --seeds 10 --parallel 8 --budget 45m \
                --night "$night" --seed "${night//-/}00" --shard "$shard/$SHARDS" --out "nights/$JOB/shard-$shard"
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /results}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: oncecheck-results}
        - name: scratch
          emptyDir: {}
