#!/bin/sh
# Stands in for the driver DaemonSet's init container, which clears the way for the operator's own
# driver. The emulated driver has no kernel module, so it is in use while a process has its library.

set_operands() {
    chroot /host kubectl --kubeconfig=/etc/kubernetes/kubelet.conf label --overwrite \
        "node/$NODE_NAME" "nvidia.com/gpu.deploy.device-plugin=$1" \
        "nvidia.com/gpu.deploy.operator-validator=$1"
}

driver_users() {
    for maps in $(grep -ls '/libnvidia-ml\.so' /proc/[0-9]*/maps); do
        cat "${maps%maps}comm" 2>/dev/null
    done | xargs
}

trap 'set_operands true' EXIT
trap 'exit 143' TERM
set_operands paused-for-driver-upgrade || exit
for _ in 1 2 3 4 5; do
    sleep 1
    users=$(driver_users)
    [ "$users" ] || exit 0
done
echo "Could not unload NVIDIA driver kernel modules, driver is in use by: $users"
exit 1
