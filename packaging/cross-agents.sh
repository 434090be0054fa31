#!/bin/sh
# Builds the agent for musl and for aarch64, in build/musl and build/aarch64, to keep the source portable. Each is then
# loaded by a program of its own kind, the second under qemu. Neither is run in a JVM.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=packaging/apt.sh
. "$root/packaging/apt.sh"
apt_install_missing musl-tools gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Debian's inih for arm64, fetched without telling the system's apt about that architecture.
fetch_arm_inih() {
    mkdir -p "$1/apt/partial"
    set -- "$1" -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$1/apt" \
        -o Dir::State::Status=/dev/null -o "Dir::Cache=$1/apt" -o APT::Sandbox::User="$(id -un)"
    (
        cd "$1"
        shift
        apt-get "$@" update 2>/dev/null || true
        apt-get "$@" download libinih-dev
        dpkg-deb --fsys-tarfile libinih-dev*.deb | tar -xO ./usr/lib/aarch64-linux-gnu/libinih.a >libinih.a
    )
}

# build NAME COMPILER INIH [EMULATOR...]
build() {
    folder=$root/build/$1
    compiler=$2
    mkdir -p "$folder/inih"
    cp "$(pkg-config --variable=includedir inih)/ini.h" "$folder/inih"
    cmake -S "$root" -B "$folder" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER="$compiler" -DTHRASHCAM_AGENT_ONLY=ON \
        -DTHRASHCAM_WERROR=ON -DINIH_LIBRARY="$3" -DINIH_INCLUDE_DIR="$folder/inih" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)" >/dev/null
    shift 3
    "$compiler" -I"$root/include" -o "$folder/load_agent" "$root/tests/workloads/load_agent.c" -ldl
    "$@" "$folder/load_agent" "$folder/lib/libthrashcam.so"
    echo "Built and loaded $folder/lib/libthrashcam.so"
}

build musl musl-gcc "$(pkg-config --variable=libdir inih)/libinih.a"
[ -s "$root/build/aarch64/libinih.a" ] || fetch_arm_inih "$root/build/aarch64"
build aarch64 aarch64-linux-gnu-gcc "$root/build/aarch64/libinih.a" qemu-aarch64 -L /usr/aarch64-linux-gnu
