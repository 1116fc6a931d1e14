# One sweep on 4 nodes of 8 GPUs, in a Ray cluster that lasts as long as the sweep. It needs KubeRay 1.6 or later,
# and the Secret `sturdymt` that docs/deployment.md describes. Set the image, the entrypoint and the workers' size.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sturdymt
spec:
  # KubeRay pastes this into a shell script of its own. Without `sh -c`, all after && would run outside the cluster.
  entrypoint: >-
    sh -c 'sturdy init workspace && cd workspace && sturdy sweep methods data=multi30k cluster=32-gpus'
  backoffLimit: 3  # each retry gets a new cluster, and goes on from the checkpoints in the storage
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60

  submitterPodTemplate:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &pod-security
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: &image registry.example.com/sturdymt:cu126
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}

  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token  # KubeRay generates the token, and gives it to every pod

    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # the head runs the sweep's driver, and trains nothing
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: ray-head
              image: *image
              securityContext: *container-security
              envFrom: &settings
                - secretRef: {name: sturdymt}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts: &mounts
                - {name: shared-memory, mountPath: /dev/shm}
          volumes: &volumes
            # For Ray's object store and NCCL. What is used of it counts against the container's memory limit.
            - name: shared-memory
              emptyDir: {medium: Memory}

    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            automountServiceAccountToken: false
            securityContext: *pod-security
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                securityContext: *container-security
                envFrom: *settings
                resources:
                  requests: {cpu: "40", memory: 192Gi, nvidia.com/gpu: "8"}
                  limits: {cpu: "40", memory: 192Gi, nvidia.com/gpu: "8"}
                volumeMounts: *mounts
            volumes: *volumes
