# A job that is tuned by the node's policy, with no change to its image.
apiVersion: batch/v1
kind: Job
metadata:
  name: with-copytune
spec:
  template:
    spec:
      restartPolicy: Never
      runtimeClassName: nvidia
      initContainers:
        - name: copytune
          # Built from etc/fleet/Containerfile: name your registry here.
          image: localhost/copytune:1.2.0
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          command: [cp, -R, /portable/bin, /portable/libexec, /opt/copytune]
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
          volumeMounts:
            - {name: copytune, mountPath: /opt/copytune}
      containers:
        - name: job
          image: localhost/your-job:latest
          # The check puts in the job's log whether the policy covers this image's driver.
          # Without the eval, only programs that link the libraries are tuned.
          command:
            - sh
            - -c
            - |
              export PATH="$PATH:/opt/copytune/bin"
              export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/opt/copytune/libexec/copytune"
              copytune check --health >&2
              eval "$(copytune env)"
              exec "$@"
            - sh
          args: [python, train.py]
          resources:
            limits:
              nvidia.com/gpu: 1
          volumeMounts:
            - {name: copytune, mountPath: /opt/copytune, readOnly: true}
            - {name: policy, mountPath: /var/lib/copytune, readOnly: true}
      volumes:
        - name: copytune
          emptyDir: {}
        - name: policy
          hostPath: {path: /var/lib/copytune, type: DirectoryOrCreate}
