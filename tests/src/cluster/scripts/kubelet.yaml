kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
authentication:
  x509:
    clientCAFile: /run/authority.crt
resolvConf: /run/resolv.conf
volumePluginDir: /run/volume-plugins
# A heartbeat every 2 s.
nodeLeaseDurationSeconds: 8
nodeStatusUpdateFrequency: 2s

# The cluster's root has no cgroups or iptables, so pods' limits are not enforced.
featureGates:
  KubeletInUserNamespace: true
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false

# The state of the machine must not stop the kubelet, or remove images that cannot be pulled again.
failSwapOn: false
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard:
  memory.available: 50Mi
