# Splits the trials of the scenarios in lockstep-tests/ among four pods. kubernetes-merge.yml then gives the verdict.
#
#   kubectl create configmap lockstep-source \
#     --from-literal=LOCKSTEP_GIT_URL="$LOCKSTEP_GIT_URL" --from-literal=LOCKSTEP_REF="$LOCKSTEP_REF"
#   kubectl create configmap lockstep-tests --from-file=lockstep-tests
#   kubectl create -f kubernetes-shards.yml
#   kubectl wait --for=condition=complete --timeout=2h job/lockstep-shards
#   kubectl create -f kubernetes-merge.yml
#
# LOCKSTEP_GIT_URL is where to clone lockstep from, and LOCKSTEP_REF the commit or tag to build.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lockstep-setup
data:
  build.sh: |
    apt-get update
    apt-get install -y --no-install-recommends ca-certificates git
    git clone "${LOCKSTEP_GIT_URL:?set it in the ConfigMap lockstep-source}" /opt/lockstep
    git -C /opt/lockstep checkout "${LOCKSTEP_REF:?set it in the ConfigMap lockstep-source}"
    # A pod sees all of its node's cores, but has memory for two compilers.
    CMAKE_BUILD_PARALLEL_LEVEL=2 /opt/lockstep/scripts/package
    apt-get install -y --no-install-recommends /opt/lockstep/build/lockstep_*.deb
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lockstep-results
spec:
  # Pods on several nodes write to it, so name a storageClassName that allows this if the default does not.
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-shards
spec:
  completionMode: Indexed
  completions: 4 # as in --shard below
  parallelism: 4
  backoffLimit: 2
  activeDeadlineSeconds: 7200
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: lockstep
          image: debian:12
          envFrom:
            - configMapRef: { name: lockstep-source }
          resources:
            requests: { cpu: "2", memory: 3Gi }
          command: [bash, -ec]
          args:
            - |
              source /setup/build.sh
              # A shard sees only some trials, so its verdict (status 1 or 3) is left to the merge.
              lockstep run /lockstep-tests --trials 100000 --jobs 2 --shard auto/4 \
                --out "/results/shards/$JOB_COMPLETION_INDEX" || [[ $? == [13] ]]
          volumeMounts:
            - { name: setup, mountPath: /setup }
            - { name: tests, mountPath: /lockstep-tests }
            - { name: results, mountPath: /results }
      volumes:
        - { name: setup, configMap: { name: lockstep-setup } }
        - { name: tests, configMap: { name: lockstep-tests } }
        - { name: results, persistentVolumeClaim: { claimName: lockstep-results } }
