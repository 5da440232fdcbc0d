# One node, in network, mount and host-name namespaces of its own. usage: bash node.sh NUMBER
set -euo pipefail
source scripts/services.sh

number=$1
node=node$number
address=10.77.0.1$number

hostname "$node"
ip link set lo up
ip link set eth0 up
ip address add "$address/24" dev eth0

# In memory, because removing a container would otherwise sync the machine's whole disk.
for folder in /run /var/lib /var/log; do mount --types tmpfs --options mode=755 tmpfs "$folder"; done
# The kubelet requires this. The mounts are already cut off from the machine's.
mount --make-rshared /

mkdir /run/cni
ln -s "$PWD/tools/containers/usr/lib/cni" /run/cni/plugins
sed "s|POD_SUBNET|10.77.$number.0/24|" scripts/pod-network.json >/run/cni/pods.conflist
# Nothing listens there, so looking up a name fails at once.
echo 'nameserver 127.0.0.1' >/run/resolv.conf

socket=$PWD/$node.sock
service "$node-containerd" containerd --config scripts/containerd.toml --address "$socket"
await containerd test -S "$socket"
ctr --address "$socket" --namespace k8s.io images import tools/images/small.tar

# A kubelet that starts too early waits for seconds before it tries again.
await "the API server" test -e api-is-ready
cp authority.crt /run/
service "$node-kubelet" kubelet --config scripts/kubelet.yaml --kubeconfig "$KUBECONFIG" \
  --node-ip "$address" --container-runtime-endpoint "unix://$socket"
run_until_one_ends
