#!/bin/sh
# Runs the main job as an ordinary user in minimal Debian roots: from the tarball and from the .deb, with only a JRE
# added; and from a fresh clone, with nothing added. It needs root, and packaging/package.sh first.
# Usage: check_packages.sh [packages | clone [PYTEST OPTION...]]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=packaging/apt.sh
. "$root/packaging/apt.sh"
apt_install_missing debootstrap rpm git
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"

# inside ROOT USER SCRIPT. The mounts are gone when it returns.
inside() {
    # shellcheck disable=SC2016 # for the inner shell to expand
    unshare --mount sh -ec 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
        exec chroot --userspec "$1" "$0" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp LANG=C.UTF-8 sh -ec "$2"' \
        "$work/$1" "$2" "$3"
}

# main_job ROOT PREFIX
main_job() {
    javac -d "$work/$1/srv" "$root/tests/workloads/Patient.java"
    inside "$1" nobody:nogroup "
        export THRASHCAM_UPLOAD_URL=file:///tmp/store
        $2/bin/thrashcam doctor
        $2/bin/thrashcam run -- java -Xmx128m -XX:+ExitOnOutOfMemoryError -cp /srv Patient slow-leak || [ \$? = 3 ]
        $2/bin/thrashcam show --store /tmp/store --job Patient | grep 'Patient.remember (Patient.java:'"
}

check_packages() {
    cp -a "$work/base" "$work/jre"
    inside jre root:root 'mkdir -p /usr/share/man/man1; apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends default-jre-headless' >/dev/null 2>&1
    if ls "$work"/jre/usr/lib/*/libcurl* "$work"/jre/usr/lib/*/libinih* 2>/dev/null; then exit 1; fi
    echo "The tarball, in another folder than it was built for:"
    tar -C "$work/jre/usr/local" -xzf "$root"/build/packages/*.tar.gz
    main_job jre /usr/local/thrashcam
    rm -rf "$work/jre/usr/local/thrashcam" "$work"/jre/tmp/*
    echo "The .deb:"
    cp "$root"/build/packages/*.deb "$work/jre/srv/thrashcam.deb"
    inside jre root:root 'dpkg -i /srv/thrashcam.deb >/dev/null'
    main_job jre /usr
    inside jre root:root 'dpkg -r thrashcam >/dev/null; [ ! -e /opt/thrashcam ]; rm -rf /tmp/*'
    echo "The .rpm, without its check for a glibc package:"
    rpm --root "$work/jre" --install --nodeps "$root"/build/packages/*.rpm 2>/dev/null
    main_job jre /usr
}

check_clone() {
    echo "A fresh clone:"
    git clone -q "file://$root" "$work/base/src"
    inside base root:root '/src/packaging/bootstrap.sh demo 2>&1' | grep 'Patient.remember (Patient.java:'
    inside base root:root 'cmake --install /src/build --prefix /opt/thrashcam >/dev/null'
    main_job base /opt/thrashcam
    inside base root:root "/src/packaging/bootstrap.sh test -q $*"
}

# shellcheck disable=SC2016 # for apt to expand
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
# shellcheck disable=SC1091 # the system's own file
debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$work/base" "$mirror" >/dev/null
cp /etc/resolv.conf /etc/hosts "$work/base/etc"
part=${1:-all}
[ $# = 0 ] || shift
[ "$part" = clone ] || check_packages
[ "$part" = packages ] || check_clone "$@"
echo "All passed."
