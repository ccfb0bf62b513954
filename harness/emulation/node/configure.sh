# Turns a tree of unpacked packages into a node. Runs once, in a container with no network.
set -eu
export PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive

ln -sf mawk /usr/bin/awk
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
# Every file is already in place, so only the order of the maintainer scripts matters.
dpkg="dpkg --force-depends --force-unsafe-io --force-confnew --path-exclude=/usr/share/doc/*
    --path-exclude=/usr/share/man/* --path-exclude=/usr/share/locale/*"
cd /inputs/debs
$dpkg --install base-passwd_*.deb base-files_*.deb >/dev/null
$dpkg --unpack ./*.deb >/dev/null 2>&1
$dpkg --configure --pending >/dev/null
rm /usr/sbin/policy-rc.d

cp -R /inputs/files/. /
chmod +x /usr/local/bin/*
# Nothing routes by these pods' readiness, and kubelet would ask each of them every second.
mkdir /kind/patches
for pod in etcd kube-apiserver kube-scheduler; do
    echo "spec: {containers: [{name: $pod, readinessProbe: null}]}" >"/kind/patches/$pod.yaml"
done
systemctl enable containerd kubelet
# These would change the kernel or the clock, which the host shares.
systemctl mask systemd-binfmt systemd-sysctl systemd-modules-load systemd-pstore \
    getty.target apt-daily.timer apt-daily-upgrade.timer fstrim.timer
systemctl set-default multi-user.target
