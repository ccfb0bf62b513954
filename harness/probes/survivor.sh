#!/bin/sh
# Keeps a container alive, and runs a script in a new process for each new word in a file.
# Usage: survivor.sh SCRIPT_TEXT FILE
# Tells this container from a restarted one, which the pod's status does only after a delay.
read -r life </proc/sys/kernel/random/uuid || exit 1
trap 'kill $! 2>/dev/null; exit 0' TERM

answered=
while :; do
    question=$(cat "$2")
    if [ -n "$question" ] && [ "$question" != "$answered" ]; then
        echo "survivor: $question $life"
        sh -c "$1" probe
        answered=$question
    fi
    sleep 1 &
    wait $!
done
