# Fresh Debian roots, from the mirror that this machine's apt uses.

# root_make SUITE [PACKAGES]: sets $ROOT. PACKAGES has commas between them.
root_make() {
    local mirror
    # shellcheck disable=SC2016 # apt's own variable
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    ROOT=$(mktemp -d /var/tmp/jobmeter-root.XXXXXX)
    chmod 755 "$ROOT"
    mmdebstrap --quiet --variant=apt --include="git${2:+,$2}" --dpkgopt=force-unsafe-io \
        "$1" "$ROOT" "$mirror"
    printf '127.0.0.1 localhost %s\n' "$HOSTNAME" >"$ROOT/etc/hosts"
    git clone --quiet --bare "$TOP" "$ROOT/srv/jobmeter.git"
    printf '[safe]\ndirectory = *\n' >"$ROOT/etc/gitconfig"
}

root_remove() {
    if [ "${ROOT:-}" ]; then rm -rf --one-file-system "$ROOT"; fi
}

# in_root SCRIPT: run bash in the root, with mounts and process ids of its own. It fails if the
# script does, or leaves a process behind.
in_root() {
    # shellcheck disable=SC2016 # for the inner shells
    unshare --mount --pid --fork bash -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount --rbind /sys "$0/sys"
        mount --rbind /dev "$0/dev"
        env -i PATH=/usr/sbin:/usr/bin HOME=/root "$(command -v chroot)" "$0" bash -ec "$1"
        sleep 1
        left=$(grep -hsE "^[0-9]+ \(.*\) [^Z] " "$0"/proc/[0-9]*/stat | grep -vE "^1 |\((bash|grep)\)" || true)
        [ -z "$left" ] || { echo "left running: $left"; exit 1; }
    ' "$ROOT" "$1" </dev/null 3>&-
}

# Boot the root's systemd in namespaces of its own, under a cgroup made for it, with loopback as
# its only network and the kernel's settings read-only.
root_boot() {
    ROOT_CGROUP=$(findmnt -nt cgroup2 -o TARGET | head -n 1)/${ROOT##*/}
    mkdir "$ROOT_CGROUP"
    echo '127.0.0.1 localhost head' >"$ROOT/etc/hosts"
    echo head >"$ROOT/etc/hostname"
    # shellcheck disable=SC2016 # for the inner shells
    bash -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$ROOT_CGROUP" \
        unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child bash -ec '
        ip link set lo up
        ip addr add 127.0.0.2/8 dev lo
        mount --bind "$0" "$0"
        cd "$0"
        mount -t proc proc proc
        mount --bind -o ro proc/sys proc/sys
        mount -t sysfs -o ro sysfs sys
        mount -t cgroup2 cgroup2 sys/fs/cgroup
        mount -t tmpfs -o mode=755 tmpfs dev
        cp -a /dev/{null,zero,full,random,urandom,tty} dev
        mkdir dev/{pts,shm}
        mount -t devpts -o newinstance devpts dev/pts
        ln -s pts/ptmx dev/ptmx
        pivot_root . mnt
        umount -l /mnt
        exec env -i container=test /lib/systemd/systemd' "$ROOT" </dev/null >/dev/null 2>&1 3>&- &
    ROOT_PID=$!
    wait_until test -d "$ROOT_CGROUP/init.scope"
    wait_until booted 'systemctl is-system-running --wait | grep -qE "running|degraded"' 2>/dev/null
}

# booted SCRIPT: run bash inside the booted root.
booted() {
    nsenter --target "$(pgrep -P "$ROOT_PID")" --all env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin \
        HOME=/root bash -ec "$1" </dev/null 3>&-
}

root_halt() {
    [ "${ROOT_PID:-}" ] || return 0
    kill -s KILL "$ROOT_PID"
    wait_until find "$ROOT_CGROUP" -depth -type d -delete 2>/dev/null
    ROOT_PID=
}

root_teardown() {
    if [ "${ROOT_PID:-}" ] && [ -z "${BATS_TEST_COMPLETED:-}" ]; then booted 'journalctl -n 40'; fi
    root_halt
    root_remove
}

# Sets $PACKAGES to their folder.
packages_build() {
    export PACKAGES=$BUILD/packages
    rm -rf "$PACKAGES"
    (cd "$TOP" && bash -ec "$(doc_commands install 'Build packages')")
}

# slurm_machine [PACKAGES]: a root with a working Slurm, the packages in /srv, and no checkout.
# shellcheck disable=SC2120 # some tests pass them
slurm_machine() {
    # shellcheck source=/dev/null
    root_make "$(source /etc/os-release && echo "$VERSION_CODENAME")" \
        systemd,dbus,procps,munge,slurmd,slurmctld,slurm-client,curl"${1:+,$1}"
    rm -r "$ROOT/srv/jobmeter.git"
    cp "$PACKAGES"/*.{deb,tar.gz} "$ROOT/srv"
    cat >"$ROOT/etc/slurm/slurm.conf" <<END
ClusterName=site
SlurmctldHost=head
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
MpiDefault=none
NodeName=head CPUs=$(nproc)
PartitionName=main Nodes=head Default=YES
END
    if [[ $(slurmd -V) == *" 2"[23].* ]]; then plugin=cgroup/v1; else plugin=disabled; fi
    echo "CgroupPlugin=$plugin" >"$ROOT/etc/slurm/cgroup.conf"
}
