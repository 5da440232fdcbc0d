# The cluster's first process. When it exits, the kernel ends all the others.
set -euo pipefail
exec 3<&-

# Until /proc is mounted again, it shows this process as the machine sees it.
read -r pid _ </proc/self/stat
echo "$pid"
mount --types proc proc /proc
mount --types tmpfs tmpfs /run

export HOME=$PWD/system KUBECONFIG=$PWD/system/kubeconfig
export PATH=$PWD/tools/kubernetes/bin:$PWD/tools/containers/usr/bin:$PATH

# The test holds the other end of stdin, which closes however the test ends.
cat <&0 >/dev/null &
bash scripts/control-plane.sh &
wait -n
