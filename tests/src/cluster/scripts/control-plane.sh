# The network, the control plane and the nodes. The control plane is 10.77.0.1 on the bridge
# `switch`. Node N is 10.77.0.1N on the port `nodeN`, and its pods are in 10.77.N.0/24.
set -euo pipefail
source scripts/services.sh

ip link set lo up
ip link add switch up type bridge
ip address add 10.77.0.1/24 dev switch
for number in 1 2; do
  node=node$number
  ip netns add "$node"
  ip link add "$node" up master switch type veth peer name eth0 netns "$node"
  ip route add "10.77.$number.0/24" via "10.77.0.1$number"
  service "$node" nsenter --net="/run/netns/$node" unshare --mount --uts bash scripts/node.sh "$number"
done

service etcd etcd --data-dir /run/etcd --logger zap \
  --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379

# The authority's own certificate also serves the API, and its key signs tokens.
service api-server kube-apiserver --etcd-servers http://127.0.0.1:2379 \
  --advertise-address 10.77.0.1 --service-cluster-ip-range 10.78.0.0/24 \
  --tls-cert-file authority.crt --tls-private-key-file authority.key \
  --client-ca-file authority.crt --authorization-mode RBAC \
  --service-account-issuer https://test-cluster \
  --service-account-key-file authority.crt --service-account-signing-key-file authority.key \
  --kubelet-preferred-address-types InternalIP \
  --kubelet-client-certificate system/client.crt --kubelet-client-key system/client.key \
  --audit-policy-file scripts/audit-policy.yaml --audit-log-path logs/audit.log --audit-log-maxsize 10000 \
  --default-not-ready-toleration-seconds 2 --default-unreachable-toleration-seconds 2
await "the API server" kubectl get --raw /readyz
touch api-is-ready

client=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
service scheduler kube-scheduler "${client[@]}"
# The grace period is five of a kubelet's heartbeats, so that a busy machine loses no node.
service controllers kube-controller-manager "${client[@]}" \
  --root-ca-file authority.crt --service-account-private-key-file authority.key \
  --flex-volume-plugin-dir /run/volume-plugins --pvclaimbinder-sync-period 1s \
  --node-monitor-period 1s --node-monitor-grace-period 10s --node-eviction-rate 10

nodes_take_pods() {
  local taints
  taints=$(kubectl get nodes node1 node2 --output 'jsonpath={.items[*].spec.taints}') || return
  echo "their taints are $taints"
  [ -z "${taints// /}" ]
}
await "the nodes" nodes_take_pods
await "the controllers" kubectl get serviceaccount default
echo ready
run_until_one_ends
