#!/bin/sh
family() {
    for pid; do
        echo "$pid"
        family $(pgrep -P "$pid")
    done
}

systemctl stop rke2-server rke2-agent
kill -9 $(family $(pgrep -f '^/var/lib/rancher/rke2/data/[^/]*/bin/containerd-shim'))
findmnt --list --noheadings --output TARGET | grep -E '^/(run/k3s|run/netns|var/lib/kubelet)/' |
    sort -r | xargs -r umount
iptables-save | grep -Ev 'KUBE-|CNI-' | iptables-restore
