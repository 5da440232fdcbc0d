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
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  # `kubectl exec` needs `get` over WebSocket, and `create` over SPDY.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
