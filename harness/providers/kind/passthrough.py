"""Puts real GPUs into nodes, and keeps each node to its own."""

import re
from collections.abc import Sequence

from harness.core.cluster import Node
from harness.core.errors import InfrastructureError
from harness.providers.inventory import Gpu

# It would change the MIG mode of this machine's GPUs.
HELM_VALUES = {"migManager": {"enabled": False}}

# A node is privileged, so it starts with every device of the machine. And NVML makes a missing
# device node again, unless the driver's parameters tell it not to.
_CONFINE = """
set -eu
driver=/proc/driver/nvidia
while umount -R $driver 2>/dev/null; do :; done
if grep -qs '^ModifyDeviceFiles: 1' $driver/params; then
    sed 's/^ModifyDeviceFiles: 1/ModifyDeviceFiles: 0/' $driver/params >/run/nvidia-params
    mount --bind /run/nvidia-params $driver/params
fi
for device in /dev/nvidia[0-9]*; do
    case " $* " in *" $device "*) continue ;; esac
    while umount "$device" 2>/dev/null; do :; done
    rm -f "$device"
done
"""


def mounts(gpus: Sequence[Gpu]) -> list[dict[str, str]]:
    """kind cannot ask Docker for a GPU, but NVIDIA's runtime takes these mounts as a request."""
    folder = "/var/run/nvidia-container-devices"
    return [{"hostPath": "/dev/null", "containerPath": f"{folder}/{gpu.uuid}"} for gpu in gpus]


def confine(node: Node, gpus: Sequence[Gpu]) -> None:
    node.run(["sh", "-c", _CONFINE, "sh", *(f"/dev/nvidia{gpu.minor}" for gpu in gpus)])
    if not gpus:
        return
    listing = node.run(["nvidia-smi", "-L"], check=False)
    seen, given = set(re.findall(r"GPU-[0-9a-f-]{36}", listing.stdout)), {g.uuid for g in gpus}
    if listing.returncode or seen != given:
        said = (listing.stdout + listing.stderr).strip() or "nothing"
        raise InfrastructureError(
            f"the node {node.name} was given {', '.join(sorted(given))}, "
            f"but `nvidia-smi -L` there says: {said}"
        )
