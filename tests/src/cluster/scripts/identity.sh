# Writes FOLDER/kubeconfig, for a new client certificate. It runs in the cluster's folder.
# usage: bash identity.sh FOLDER SUBJECT SERVER NAMESPACE
set -euo pipefail
umask 077

mkdir -p "$1"
openssl req -x509 -CA authority.crt -CAkey authority.key -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
  -days 30 -subj "$2" -addext basicConstraints=CA:false -keyout "$1/client.key" -out "$1/client.crt"

cat >"$1/kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: test
contexts:
  - name: test
    context: { cluster: test, user: test, namespace: $4 }
clusters:
  - name: test
    cluster:
      server: https://$3
      tls-server-name: test-cluster
      certificate-authority-data: $(base64 --wrap 0 authority.crt)
users:
  - name: test
    user:
      client-certificate-data: $(base64 --wrap 0 "$1/client.crt")
      client-key-data: $(base64 --wrap 0 "$1/client.key")
END
