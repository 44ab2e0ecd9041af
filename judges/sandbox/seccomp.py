"""The system-call filter that bubblewrap loads, as classic BPF.

It refuses the parts of the kernel that no computation needs and that attacks on it usually go through. It is a list of
what is denied, since Python, Lean and Sage between them use too much to list what is allowed.
"""

import errno
import platform
import socket
import struct
from typing import NamedTuple


class _Architecture(NamedTuple):
    audit_number: int
    column: int
    """Its place in the pairs of numbers below."""


ARCHITECTURES = {"x86_64": _Architecture(0xC000003E, 0), "aarch64": _Architecture(0xC00000B7, 1)}

#: Each call's number on x86_64, and on aarch64.
DENIED = {
    # Other processes
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # Large parts of the kernel that are open to any user
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    # Namespaces and mounts
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "umount2": (166, 39),
    "pivot_root": (155, 41),
    "chroot": (161, 51),
    "open_tree": (428, 428),
    "move_mount": (429, 429),
    "fsopen": (430, 430),
    "fsconfig": (431, 431),
    "fsmount": (432, 432),
    "fspick": (433, 433),
    "mount_setattr": (442, 442),
    "open_by_handle_at": (304, 265),
    # The kernel's own code
    "init_module": (175, 105),
    "finit_module": (313, 273),
    "delete_module": (176, 106),
    "kexec_load": (246, 104),
    "kexec_file_load": (320, 294),
}
SOCKET = (41, 198)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _FIRST_ARGUMENT_AT = 0, 4, 16  # offsets in the kernel's `seccomp_data`
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
_X32_CALLS = 0x40000000  # The same calls again under other numbers, which would get round the list.


def program() -> bytes | None:
    """None on a processor whose numbers are not listed here."""
    if (architecture := ARCHITECTURES.get(platform.machine())) is None:
        return None
    refuse, allow = _step(_RETURN, _REFUSE), _step(_RETURN, _ALLOW)
    steps = [_step(_LOAD, _ARCHITECTURE_AT), _step(_IF_EQUAL, architecture.audit_number, skip_if_true=1), refuse]
    steps += [_step(_LOAD, _NUMBER_AT), _step(_IF_AT_LEAST, _X32_CALLS, skip_if_false=1), refuse]
    for numbers in DENIED.values():
        steps += [_step(_IF_EQUAL, numbers[architecture.column], skip_if_false=1), refuse]
    # The empty network namespace stops these families. It does not stop some others, such as that of virtual machines.
    steps += [_step(_IF_EQUAL, SOCKET[architecture.column], skip_if_true=1), allow, _step(_LOAD, _FIRST_ARGUMENT_AT)]
    for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6):
        steps += [_step(_IF_EQUAL, family, skip_if_false=1), allow]
    return b"".join([*steps, refuse])


def _step(operation: int, value: int, *, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_true, skip_if_false, value)
