# Run it once the Job in kubernetes-shards.yml is complete. It completes on a pass, and fails otherwise.
# `kubectl logs job/lockstep-merge` tells what broke; the report is in report/ on the volume lockstep-results.
apiVersion: batch/v1
kind: Job
metadata:
  name: lockstep-merge
spec:
  backoffLimit: 0 # a verdict does not change on a second try
  activeDeadlineSeconds: 3600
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
              lockstep merge /results/shards/* --out /results/report
          volumeMounts:
            - { name: setup, mountPath: /setup }
            - { name: tests, mountPath: /lockstep-tests }
            - { name: results, mountPath: /results }
      volumes:
        - { name: setup, configMap: { name: lockstep-setup } }
        - { name: tests, configMap: { name: lockstep-tests } }
        - { name: results, persistentVolumeClaim: { claimName: lockstep-results } }
