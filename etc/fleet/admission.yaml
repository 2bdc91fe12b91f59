# Tunes each container that asks for a GPU, in the namespaces that have the label copytune=enabled.
# The API server adds to each such pod what job.yaml has, so a job's own manifest stays as it is.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: copytune
spec:
  failurePolicy: Ignore # a pod that cannot be changed runs untuned
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {copytune: enabled}
    objectSelector:
      matchExpressions:
        - {key: copytune, operator: NotIn, values: [disabled]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: asks-for-a-gpu
      expression: object.spec.containers.exists(c, c.?resources.?limits[?'nvidia.com/gpu'].hasValue())
    - name: does-not-set-ld-preload
      expression: >-
        !object.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'LD_PRELOAD'))
    - name: does-not-have-copytune
      expression: >-
        !object.spec.?volumes.orValue([]).exists(v, v.name == 'copytune') &&
        !object.spec.containers.exists(c,
          c.?volumeMounts.orValue([]).exists(m, m.mountPath.contains('/copytune')))
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{
            initContainers: [Object.spec.initContainers{name: 'copytune-libraries'}],
            containers: object.spec.containers
              .filter(c, c.?resources.?limits[?'nvidia.com/gpu'].hasValue())
              .map(c, Object.spec.containers{
                name: c.name,
                env: [Object.spec.containers.env{
                  name: 'LD_PRELOAD', value: '/opt/copytune/libcopytune-preload.so'}],
                volumeMounts: [
                  Object.spec.containers.volumeMounts{
                    name: 'copytune', mountPath: '/opt/copytune', readOnly: true},
                  Object.spec.containers.volumeMounts{
                    name: 'copytune-policy', mountPath: '/var/lib/copytune', readOnly: true}]}),
            volumes: [
              Object.spec.volumes{name: 'copytune', emptyDir: Object.spec.volumes.emptyDir{}},
              Object.spec.volumes{name: 'copytune-policy', hostPath: Object.spec.volumes.hostPath{
                path: '/var/lib/copytune', type: 'DirectoryOrCreate'}}]}}
    # Only a JSON patch can set a command. It runs even if the first mutation failed.
    # The image is built from etc/fleet/Containerfile: name your registry here.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.?initContainers.orValue([]).filter(c, c.name == 'copytune-libraries').map(c, JSONPatch{
            op: 'replace',
            path: '/spec/initContainers/' +
              string(object.spec.initContainers.map(i, i.name).indexOf(c.name)),
            value: Object.spec.initContainers{
              name: c.name,
              image: 'localhost/copytune:1.2.0',
              command: ['sh', '-ec', 'cp /portable/libexec/copytune/* /opt/copytune'],
              env: [Object.spec.initContainers.env{name: 'NVIDIA_VISIBLE_DEVICES', value: 'void'}],
              resources: Object.spec.initContainers.resources{
                limits: {'cpu': '100m', 'memory': '32Mi'}},
              securityContext: Object.spec.initContainers.securityContext{
                runAsNonRoot: true, runAsUser: 65534},
              volumeMounts: [Object.spec.initContainers.volumeMounts{
                name: 'copytune', mountPath: '/opt/copytune'}]}})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: copytune
spec:
  policyName: copytune
