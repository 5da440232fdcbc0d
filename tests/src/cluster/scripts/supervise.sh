# Runs a cluster until stdin closes, then removes its folder unless that has a file named `keep`.
# Prints the pid of the cluster's first process, and later `ready`. It starts as root, in the
# cluster's folder. usage: bash supervise.sh TOOLS
set -euo pipefail
umask 022

tools=$1
scripts=$(dirname "$0")
trap '[ -e keep ] || rm -rf --one-file-system "$PWD"' EXIT

# The cluster's root is this user on the machine, so it can change nothing there. The range holds
# every uid that Kubernetes allows a pod.
first_id=2000000000
id_count=2147483648

cp --recursive "$scripts" scripts
mkdir -p tools/{kubernetes,containers,images} volumes
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 -subj /CN=test-cluster \
  -addext subjectAltName=IP:10.77.0.1,DNS:test-cluster -keyout authority.key -out authority.crt
bash scripts/identity.sh system /O=system:masters/CN=system 10.77.0.1:6443 default
chmod -R u+rwX,go= .
chown -R "$first_id:$first_id" .
# Pods reach their files through this folder, as any user.
chmod 711 .

# A user namespace gets its ids from outside, after a process has made it.
coproc unshare --user sh -c 'echo "$$"; read -r _'
read -r maker <&"${COPROC[0]}"
for map in uid_map gid_map; do echo "0 $first_id $id_count" >"/proc/$maker/$map"; done
exec 3<"/proc/$maker/ns/user"
echo >&"${COPROC[1]}"

# The tools may be under a home that only its owner can enter. They are mounted in a private mount
# namespace, which the removal above does not see.
unshare --mount bash -euc '
  for tool in kubernetes containers images; do mount --bind --read-only "$1/$tool" "tools/$tool"; done
  exec nsenter --user=/proc/self/fd/3 \
    unshare --mount --net --pid --ipc --uts --cgroup --kill-child bash scripts/init.sh
' mount-tools "$tools"
