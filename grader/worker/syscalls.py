"""The system calls that a confined worker may make. All others fail with EPERM."""

import errno
import fcntl
import os
import socket
import tempfile
import termios

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, NOTIFY, Arg

_CLONE_THREAD = 0x10000
# CLONE_THREAD, CLONE_PARENT and every CLONE_NEW* flag.
_SPECIAL_CLONE_FLAGS = _CLONE_THREAD | 0x8000 | 0x7E020080
_SOCKET_TYPE_MASK = 0xF

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range
    dup dup2 dup3 pipe pipe2 sendfile copy_file_range fadvise64 flock ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx statfs fstatfs getdents64 readlink readlinkat
    access faccessat faccessat2 getcwd chdir fchdir umask mkdir mkdirat rmdir mknod mknodat
    rename renameat renameat2 symlink symlinkat
    recvfrom sendto recvmsg sendmsg bind listen accept accept4 shutdown
    getsockname getpeername getsockopt setsockopt
    brk mmap munmap mremap mprotect madvise msync mincore mbind get_mempolicy membarrier
    futex set_robust_list rseq set_tid_address arch_prctl execve wait4 waitid pidfd_open
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait
    sigaltstack restart_syscall exit exit_group alarm setitimer getitimer
    clock_gettime clock_getres gettimeofday time times getrusage nanosleep clock_nanosleep
    poll ppoll select pselect6 pause epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 eventfd2 sched_yield sched_getaffinity getcpu getpriority getrandom uname sysinfo
    getpid getppid gettid getpgrp getpgid getsid getrlimit setrlimit
    getuid geteuid getgid getegid getresuid getresgid getgroups
"""
# Landlock decides these. The broker only redirects /dev/shm and /proc/self.
_REDIRECTED = "link linkat unlink unlinkat"
# Only the broker can tell whether the target belongs to the worker.
_BROKERED = (
    "fork vfork kill tkill tgkill chmod fchmod fchmodat fchmodat2 utimensat truncate connect"
)
_RESULTS = {
    "clone3 openat2 memfd_create": errno.ENOSYS,  # libc and Python fall back to other calls.
    "listxattr llistxattr flistxattr getxattr lgetxattr fgetxattr": errno.ENOTSUP,
    "setsid setpgid": 0,  # No effect: every process stays in the group that is killed.
}
_FCNTL_COMMANDS = "DUPFD DUPFD_CLOEXEC GETFD SETFD GETFL SETFL GETLK SETLK SETLKW GETPIPE_SZ"
_FCNTL_COMMANDS += " OFD_GETLK OFD_SETLK OFD_SETLKW"
_IOCTL_REQUESTS = "FIOCLEX FIONCLEX FIONBIO FIONREAD TCGETS TIOCGWINSZ"


def get_syscall_number(name: str) -> int:
    """Return the number of the system call `name`, or a negative number if there is none."""
    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name))


def compile_filter(*, has_broker: bool) -> bytes:
    """Return the BPF program. Unless `has_broker`, the calls that need one are denied."""
    rules = pyseccomp.SyscallFilter(ERRNO(errno.EPERM))
    redirect = NOTIFY if has_broker else ALLOW

    def add_rule(action: int, names: str, *conditions: Arg) -> None:
        for name in names.split():
            if get_syscall_number(name) >= 0:
                rules.add_rule(action, name, *conditions)

    add_rule(ALLOW, _ALLOWED)
    add_rule(redirect, _REDIRECTED)
    for names, result in _RESULTS.items():
        add_rule(ERRNO(result), names)
    add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    if has_broker:
        add_rule(NOTIFY, _BROKERED)
        add_rule(NOTIFY, "clone", Arg(0, MASKED_EQ, _SPECIAL_CLONE_FLAGS, 0))
    add_rule(ALLOW, "prlimit64", Arg(0, EQ, 0))  # The kernel refuses to raise a hard limit.
    # A datagram socket could send to any address without `connect`.
    is_stream = Arg(1, MASKED_EQ, _SOCKET_TYPE_MASK, socket.SOCK_STREAM)
    add_rule(ALLOW, "socket socketpair", Arg(0, EQ, socket.AF_UNIX), is_stream)
    for name, flags in (("open", 1), ("openat", 2)):
        # No rule for O_TRUNC | O_RDONLY: before Linux 6.2, Landlock lets that truncate.
        mask = os.O_TRUNC | os.O_DIRECTORY
        add_rule(redirect, name, Arg(flags, MASKED_EQ, mask, 0))
        add_rule(ALLOW, name, Arg(flags, MASKED_EQ, mask, os.O_DIRECTORY))
        mask = os.O_TRUNC | os.O_ACCMODE
        add_rule(redirect, name, Arg(flags, MASKED_EQ, mask, os.O_TRUNC | os.O_WRONLY))
        add_rule(redirect, name, Arg(flags, MASKED_EQ, mask, os.O_TRUNC | os.O_RDWR))
    for command in _FCNTL_COMMANDS.split():
        add_rule(ALLOW, "fcntl", Arg(1, EQ, getattr(fcntl, f"F_{command}")))
    for request in _IOCTL_REQUESTS.split():
        add_rule(ALLOW, "ioctl", Arg(1, EQ, getattr(termios, request)))
    with tempfile.TemporaryFile() as program:
        rules.export_bpf(program)
        program.seek(0)
        return program.read()
