#!/bin/sh
# Runs the main job as an ordinary user in minimal Debian roots: from the tarball and from the .deb, with only a JRE
# added; and from a fresh clone, with nothing added. It also upgrades each package under a running JVM. It needs root,
# and packaging/package.sh first. `aarch64` instead runs that tarball under qemu, after packaging/package.sh aarch64.
# Usage: check_packages.sh [packages | aarch64 | all [PYTEST OPTION...] | clone [PYTEST OPTION...]]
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

# make_next_build TREE: changes the hash by which an agent and a program know each other, as most releases will.
make_next_build() {
    hash=$(grep -o 'TAPE_BUILD_HASH=0x[0-9a-f]*' "$root/build/portable/cmake/compile_commands.json" | cut -dx -f2)
    for file in "$1/bin/thrashcam" "$1/lib/libthrashcam.so"; do
        # shellcheck disable=SC2016 # for perl to expand
        HASH=$hash perl -0777 -pi -e '$old = pack("V", hex $ENV{HASH}); s/\Q$old\E/next/g or die "no hash in $ARGV\n"' "$file"
    done
}

# upgrade PREFIX COMMAND: runs the command under a waiting JVM, kills its companion, and lets it leak.
upgrade() {
    javac -d "$work/jre/srv" "$root/tests/workloads/Patient.java"
    inside jre root:root "
        rm -rf /tmp/*
        mkfifo /tmp/gate
        setpriv --reuid nobody --regid nogroup --clear-groups java -Xmx128m -XX:+ExitOnOutOfMemoryError \
            -agentpath:$1/lib/libthrashcam.so=upload.url=file:/tmp/store -cp /srv Patient slow-leak-on-cue </tmp/gate &
        jvm=\$!
        exec 3>/tmp/gate
        await() { for _ in \$(seq 600); do if eval \"\$1\"; then return; fi; sleep 0.1; done; exit 1; }
        companion() {
            for process in /proc/[0-9]*; do
                if [ \$process/root -ef / ] && grep -qsz '^companion\$' \$process/cmdline &&
                    [ \$(ls \$process/task | wc -l) -gt 1 ]; then basename \$process; fi
            done
        }
        await '[ -d /tmp/thrashcam-65534 ]'
        first=\$(companion)
        $2 >/dev/null
        kill -9 \$first
        await '[ -n \"\$(companion)\" ] && [ \$(companion) != \$first ]'
        if cmp -s /proc/\$(companion)/exe $1/bin/thrashcam; then exit 1; fi
        exec 3>&-
        wait \$jvm || [ \$? = 3 ]
        await 'ls /tmp/store/Patient | grep -qv -e partial -e writing'
        $1/bin/thrashcam show --store /tmp/store | grep 'Patient.remember (Patient.java:'
        $1/bin/thrashcam doctor"
}

# A project outside the checkout takes the jar from a Maven repository, compiles against it, and runs the main job with it.
check_jar() {
    echo "The jar, from a Maven repository:"
    apt_install_missing maven
    project=$work/project
    version=$(basename "$root"/build/packages/*.jar .jar)
    version=${version#thrashcam-}
    install -D -m 644 -t "$work/repository/io/thrashcam/thrashcam/$version" "$root"/build/packages/*.jar "$root"/build/packages/*.pom
    install -D -m 644 -t "$project" "$root/tests/workloads/Patient.java" "$root/tests/workloads/LateStart.java"
    cat >"$project/pom.xml" <<END
<project><modelVersion>4.0.0</modelVersion><groupId>com.acme</groupId><artifactId>job</artifactId><version>1</version>
  <repositories><repository><id>own</id><url>file://$work/repository</url></repository></repositories>
  <dependencies><dependency><groupId>io.thrashcam</groupId><artifactId>thrashcam</artifactId><version>$version</version></dependency></dependencies>
</project>
END
    cache=${TEST_TOOLS_DIR:-$HOME/.cache/thrashcam}/maven
    rm -rf "$cache/io/thrashcam"
    mvn --batch-mode --quiet -f "$project" "-Dmaven.repo.local=$cache" "-DoutputDirectory=$work/jre/srv/lib" -Dmdep.stripVersion=true \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies >/dev/null
    [ "$(ls "$work/jre/srv/lib")" = thrashcam.jar ]
    javac -cp "$work/jre/srv/lib/thrashcam.jar" -d "$work/jre/srv" "$project"/*.java
    inside jre nobody:nogroup "
        java -javaagent:/srv/lib/thrashcam.jar=upload.url=file:/tmp/store -Xmx128m -XX:+ExitOnOutOfMemoryError -cp /srv Patient slow-leak || [ \$? = 3 ]
        for _ in \$(seq 100); do if ls /tmp/store/Patient | grep -qv -e partial -e writing; then break; fi; sleep 0.1; done
        java -jar /srv/lib/thrashcam.jar show --store /tmp/store | grep 'Patient.remember (Patient.java:'"
    find "$work/jre/tmp" -mindepth 1 -delete
}

check_packages() {
    cp -a "$work/base" "$work/jre"
    inside jre root:root 'mkdir -p /usr/share/man/man1; apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends default-jre-headless' >/dev/null 2>&1
    if ls "$work"/jre/usr/lib/*/libcurl* "$work"/jre/usr/lib/*/libinih* 2>/dev/null; then exit 1; fi
    check_jar
    echo "The tarball, in another folder than it was built for:"
    tar -C "$work/jre/usr/local" -xzf "$root"/build/packages/*.tar.gz
    main_job jre /usr/local/thrashcam
    echo "An upgrade of the tarball:"
    tar -C "$work/jre/srv" -xzf "$root"/build/packages/*.tar.gz
    make_next_build "$work/jre/srv/thrashcam"
    upgrade /usr/local/thrashcam '/srv/thrashcam/install.sh /usr/local/thrashcam'
    echo "An upgrade that moves the old tree away and deletes it:"
    tar -C "$work/jre/srv" -xzf "$root"/build/packages/*.tar.gz
    upgrade /usr/local/thrashcam '(mv /usr/local/thrashcam /old && mv /srv/thrashcam /usr/local && rm -r /old)'
    rm -rf "$work/jre/usr/local/thrashcam" "$work"/jre/tmp/*
    echo "The .deb:"
    cp "$root"/build/packages/*.deb "$work/jre/srv/thrashcam.deb"
    inside jre root:root 'dpkg -i /srv/thrashcam.deb >/dev/null'
    main_job jre /usr
    echo "An upgrade of the .deb:"
    dpkg-deb --raw-extract "$work/jre/srv/thrashcam.deb" "$work/next"
    make_next_build "$work/next/opt/thrashcam"
    sed -i 's/^Version: .*/&+next/' "$work/next/DEBIAN/control"
    dpkg-deb --root-owner-group -Znone --build "$work/next" "$work/jre/srv/next.deb" >/dev/null
    upgrade /opt/thrashcam 'dpkg -i /srv/next.deb'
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

# binfmt_misc is mounted in a user namespace, which since Linux 6.7 has its own, so the machine's is not changed.
check_aarch64() {
    [ "$(printf '6.7\n%s\n' "$(uname -r)" | sort -V | head -n 1)" = 6.7 ] || {
        echo "This needs Linux 6.7 or later" >&2
        exit 1
    }
    apt_install_missing qemu-user-static
    apt_unpack arm64 "$work/arm" default-jre-headless dash coreutils grep
    mkdir -p "$work/arm/proc" "$work/arm/dev" "$work/arm/tmp" "$work/arm/opt"
    tar -C "$work/arm/opt" -xzf "$root"/build/packages-aarch64/*.tar.gz
    javac -d "$work/arm/srv" "$root/tests/workloads/Patient.java"
    # shellcheck disable=SC2016 # for the inner shells to expand
    unshare --user --map-root-user --mount --pid --fork --kill-child --mount-proc sh -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
        mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"
        exec chroot "$0" /usr/bin/env -i PATH=/opt/thrashcam/bin:/usr/lib/jvm/default-java/bin:/usr/bin:/bin HOME=/tmp \
            LANG=C.UTF-8 THRASHCAM_UPLOAD_URL=file:/tmp/store dash -ec "$1"' "$work/arm" '
        [ "$(uname -m)" = aarch64 ]
        thrashcam doctor
        thrashcam run -- java -Xmx64m -XX:+UseSerialGC -XX:+ExitOnOutOfMemoryError -cp /srv Patient slow-leak || [ $? = 3 ]
        thrashcam show --job Patient >/tmp/shown
        cat /tmp/shown
        grep -q "Patient.remember (Patient.java:" /tmp/shown
        java -agentpath:/opt/thrashcam/lib/libthrashcam.so -Xmx256m -cp /srv Patient busy >/dev/null 2>&1 &
        until grep -q memfd:thrashcam /proc/$!/maps; do sleep 1; done
        for event in cpu wall alloc; do thrashcam record $! -e $event -d 3 -o collapsed | grep -c Patient.main; done
        kill $!
        java -javaagent:/opt/thrashcam/lib/thrashcam.jar -version 2>&1 | grep "thrashcam: watching"'
}

part=${1:-all}
[ $# = 0 ] || shift
if [ "$part" = aarch64 ]; then
    check_aarch64
    echo "All passed."
    exit
fi
# shellcheck disable=SC2016 # for apt to expand
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
# shellcheck disable=SC1091 # the system's own file
debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$work/base" "$mirror" >/dev/null
cp /etc/resolv.conf /etc/hosts "$work/base/etc"
[ "$part" = clone ] || check_packages
[ "$part" = packages ] || check_clone "$@"
echo "All passed."
