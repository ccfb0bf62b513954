#!/bin/sh
# Stands in for the init container of NVIDIA's DRA kubelet plugin. It searches the directories that
# release 25.8 does, and words what it finds alike.
trap 'exit 0' TERM

locate() {
    name=$1
    shift
    for directory; do
        if [ -f "/driver-root$directory/$name" ]; then
            echo "/driver-root$directory/$name"
            return
        fi
    done
}

quoted() {
    if [ "$1" ]; then echo "'$1'"; else echo 'not found'; fi
}

triplet=$(uname -m)-linux-gnu
while :; do
    program=$(locate nvidia-smi /usr/bin /bin /sbin)
    library=$(locate libnvidia-ml.so.1 /usr/lib64 "/usr/lib/$triplet" /lib64 "/lib/$triplet")
    echo "/driver-root (/ on host): nvidia-smi: $(quoted "$program")," \
        "libnvidia-ml.so.1: $(quoted "$library")"
    if [ "$program" ] && [ "$library" ] && LD_PRELOAD=$library "$program" -L; then
        echo 'nvidia-smi returned with code 0'
        exit 0
    fi
    sleep 1
done
