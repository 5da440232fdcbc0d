# What Brain's daemon may do in the one namespace where it runs agents and checks.
#   kubectl apply --namespace NAMESPACE --filename role.yaml
#   kubectl create rolebinding brain --namespace NAMESPACE --role brain --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: brain
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  # `kubectl exec` needs `get` over WebSocket, and `create` over SPDY.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # Each Secret belongs to a Job, and the cluster deletes it with that Job.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Only events say why a Job gets no pod, or why a volume is not mounted.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
