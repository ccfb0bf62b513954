"""Serves moto on loopback, mended where kops relies on what AWS does."""

import fcntl
import socket
import struct

from moto import server
from moto.autoscaling.models import AutoScalingBackend
from moto.ec2.models import EC2Backend
from moto.ec2.responses.key_pairs import KeyPairs

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def mend(owner, name):
    def install(mended):
        original = getattr(owner, name)
        setattr(owner, name, lambda *values, **named: mended(original, *values, **named))

    return install


@mend(EC2Backend, "delete_subnet")
def with_its_associations(delete, backend, subnet):
    for table in backend.route_tables.values():
        table._associations = {k: v for k, v in table._associations.items() if v != subnet}
    return delete(backend, subnet)


@mend(EC2Backend, "run_instances")
def without_local_disks(launch, *values, block_device_mappings=None, **named):
    disks = [each for each in block_device_mappings or () if "Ebs" in each]
    return launch(*values, block_device_mappings=disks, **named)


@mend(KeyPairs, "delete_key_pair")
def also_by_id(delete, request):
    backend, wanted = request.ec2_backend, request._get_param("KeyPairId")
    backend.key_pairs = {name: key for name, key in backend.key_pairs.items() if key.id != wanted}
    return delete(request)


@mend(AutoScalingBackend, "notify_terminate_instances")
def with_no_instant_replacement(*ignored):
    """moto would launch one while kops deletes the group, and let its VPC go from under it."""


fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
server.main([])
