#!/bin/sh
# Does for a toolkit from packages what the operator's toolkit operand does for its own.
# The last line printed is `changed` or `unchanged`.
set -eu
umask 022
exec </dev/null

CDI_RUNTIME=/usr/local/bin/nvidia-container-runtime.cdi
CDI_HOME=/etc/gpu-harness/nvidia-cdi
CDI_SPEC=/var/run/cdi/nvidia.yaml
ORIGINAL=$CONTAINERD_CONFIG.before-gpu-harness
# From 1.18 nvidia-ctk writes one of these, and before that it edits containerd's config itself.
DROP_INS='/etc/containerd/conf.d/99-nvidia.toml /etc/containerd/config.d/99-nvidia.toml'

# shellcheck disable=SC2086
containerd_files() {
    sha256sum "$CONTAINERD_CONFIG" $DROP_INS 2>/dev/null || true
}

all_files() {
    containerd_files
    sha256sum "$CONFIG" $CDI_RUNTIME $CDI_HOME/*/config.toml $CDI_SPEC 2>/dev/null || true
}

configure_runtime() {
    nvidia-ctk config --config-file="$CONFIG" --in-place \
        --set "accept-nvidia-visible-devices-as-volume-mounts=$ACCEPT_VOLUME_MOUNTS" \
        --set "accept-nvidia-visible-devices-envvar-when-unprivileged=$ACCEPT_ENVVAR_UNPRIVILEGED" \
        --set "nvidia-container-runtime.mode=$MODE"
}

# With CDI on the operator makes the runtime class nvidia-cdi, whose program NVIDIA ships only in
# the operand's image. It is the same runtime, held to the cdi mode.
add_cdi_runtime() {
    # A spec lists only the device nodes that exist, and CUDA's are made on first use.
    if command -v nvidia-modprobe >/dev/null; then nvidia-modprobe -u -c 0; fi
    # Left to itself, 1.18.0 takes the runtime's mode for its own, and refuses `cdi`.
    nvidia-ctk cdi generate --mode=auto --output=$CDI_SPEC
    nvidia-ctk config --config-file="$CONFIG" --set nvidia-container-runtime.mode=cdi \
        --output=$CDI_HOME/nvidia-container-runtime/config.toml
    printf '#!/bin/sh\nXDG_CONFIG_HOME=%s exec /usr/bin/nvidia-container-runtime "$@"\n' \
        $CDI_HOME >$CDI_RUNTIME.new
    chmod 755 $CDI_RUNTIME.new
    mv $CDI_RUNTIME.new $CDI_RUNTIME
}

# A second nvidia-ctk would replace the first one's drop-in, so the handler's tables are copied.
add_cdi_handler() {
    for file in $DROP_INS "$CONTAINERD_CONFIG"; do
        [ -f "$file" ] || continue
        tables=$(awk '/^[ \t]*\[/ { copy = /\.runtimes\.nvidia[].]/ } copy' "$file")
        printf '\n%s\n' "$tables" | sed -e 's/\.runtimes\.nvidia\([].]\)/.runtimes.nvidia-cdi\1/' \
            -e "s|BinaryName = .*|BinaryName = \"$CDI_RUNTIME\"|" >>"$file"
        return
    done
}

# Always from the original, since nvidia-ctk does not undo an earlier step's or version's edits.
configure_containerd() {
    [ -f "$ORIGINAL" ] || cp -p "$CONTAINERD_CONFIG" "$ORIGINAL"
    cp "$ORIGINAL" "$CONTAINERD_CONFIG"
    # shellcheck disable=SC2086
    rm -f $DROP_INS
    nvidia-ctk runtime configure --runtime=containerd --config="$CONTAINERD_CONFIG" \
        --set-as-default="$DEFAULT_RUNTIME" --cdi.enabled="$CDI"
    if $CDI; then add_cdi_handler; fi
}

is_restart_needed() {
    if $IS_DISCOVERED; then
        ! grep -q nvidia-container-runtime "$CONTAINERD_CONFIG" ||
            { $CDI && ! grep -qF nvidia-container-runtime.cdi "$CONTAINERD_CONFIG"; }
    else
        [ "$containerd_before" != "$(containerd_files)" ]
    fi
}

before=$(all_files) containerd_before=$(containerd_files) outcome=unchanged
configure_runtime
if $CDI; then add_cdi_runtime; fi
$IS_DISCOVERED || configure_containerd
[ "$before" = "$(all_files)" ] || outcome=changed
if is_restart_needed; then
    eval "$RESTART"
    outcome=changed
fi
echo "$outcome"
