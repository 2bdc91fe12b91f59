# Shows the host's policy to a container. Copy this to /etc/cdi/copytune.yaml, and run the container
# with --device copytune.local/policy=host.
cdiVersion: "0.5.0"
kind: copytune.local/policy
devices:
  - name: host
    containerEdits:
      mounts:
        # The folder, not the file: a probe replaces the file, and a mount would keep the old one.
        - hostPath: /var/lib/copytune
          containerPath: /var/lib/copytune
          options: [bind, ro, nosuid, nodev, noexec]
