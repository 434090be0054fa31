#!/bin/sh
# Builds the tarball, the .deb and the .rpm in build/packages. All three hold the same tree, which needs nothing on the
# worker but glibc 2.28. It is compiled against conda-forge's old sysroot and libraries, so this needs micromamba.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=packaging/apt.sh
. "$root/packaging/apt.sh"
portable=${TEST_TOOLS_DIR:-$HOME/.cache/thrashcam}/portable
machine=$(uname -m)
work=$root/build/portable
out=$root/build/packages
tree=$work/root/opt/thrashcam
doc=$tree/share/doc/thrashcam

compile() {
    PKG_CONFIG_LIBDIR=$portable/lib/pkgconfig:$portable/share/pkgconfig cmake -S "$root" -B "$work/cmake" \
        -DCMAKE_C_COMPILER="$portable/bin/$machine-conda-linux-gnu-gcc" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_C_FLAGS="-ffile-prefix-map=$root=." -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$portable/lib" \
        -DPKG_CONFIG_ARGN=--maximum-traverse-depth=2 -DPROTOC_C="$(command -v protoc-c)" \
        -DINIH_LIBRARY="$(pkg-config --variable=libdir inih)/libinih.a" -DINIH_INCLUDE_DIR="$work/inih"
    cmake --build "$work/cmake" --parallel "$(nproc)"
    cmake --install "$work/cmake" --prefix "$tree" --strip
}

# add_licence LIBRARY
add_licence() {
    record=$(grep -l "\"lib/$(basename "$(realpath "$1")")\"" "$portable"/conda-meta/*.json | head -n 1)
    unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")
    folder=$doc/licenses/$(basename "$record" .json)
    mkdir -p "$folder"
    sed -n 's/^ *"license": "\(.*\)".*/\1/p' "$record" >"$folder/NAME"
    [ ! -d "$unpacked/info/licenses" ] || cp -r "$unpacked/info/licenses/." "$folder"
    for recipe in "$unpacked"/info/recipe/meta.yaml "$unpacked"/info/recipe/recipe.yaml; do
        [ ! -e "$recipe" ] || cp "$recipe" "$folder/recipe.yaml"
    done
}

bundle() {
    mkdir -p "$tree/lib/thrashcam" "$doc/licenses/inih"
    cp /usr/share/doc/libinih-dev/copyright "$doc/licenses/inih"
    LD_LIBRARY_PATH=$portable/lib ldd "$tree/bin/thrashcam" | awk -v from="$portable/" 'index($3, from) == 1 { print $3 }' |
        while read -r library; do
            copy=$tree/lib/thrashcam/$(basename "$library")
            cp -L "$library" "$copy"
            strip --strip-unneeded "$copy"
            # shellcheck disable=SC2016 # for the loader to expand
            "$portable/bin/patchelf" --force-rpath --set-rpath '$ORIGIN' "$copy"
            add_licence "$library"
        done
    # An RPATH comes before LD_LIBRARY_PATH, which a JVM's launcher may have pointed at libraries of its own.
    # shellcheck disable=SC2016 # for the loader to expand
    "$portable/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib/thrashcam' "$tree/bin/thrashcam"
    "$portable/bin/patchelf" --remove-rpath "$tree/lib/libthrashcam.so"
    chmod -R u=rwX,go=rX "$tree"
    newest=$(find "$tree/bin" "$tree/lib" -type f \( -name thrashcam -o -name '*.so*' \) -exec objdump -T {} + |
        grep -o 'GLIBC_2\.[0-9]*' | cut -d. -f2 | sort -n | tail -n 1)
    [ "$newest" -le 28 ] || {
        echo "Something in the tree needs glibc 2.$newest" >&2
        exit 1
    }
    old=$portable/$machine-conda-linux-gnu/sysroot/lib64
    LD_BIND_NOW=1 "$old/ld-2.28.so" --library-path "$old" "$tree/bin/thrashcam" --version >/dev/null
}

# The system's own folders get what must be found there.
add_system_files() {
    for path in lib/systemd/system/thrashcam-upload@.service share/man/man1/thrashcam.1 \
        share/bash-completion/completions/thrashcam share/zsh/site-functions/_thrashcam \
        share/fish/vendor_completions.d/thrashcam.fish; do
        install -D -m 644 "$tree/$path" "$work/root/usr/$path"
    done
    gzip -9n "$work/root/usr/share/man/man1/thrashcam.1"
    mkdir "$work/root/usr/bin"
    ln -s /opt/thrashcam/bin/thrashcam "$work/root/usr/bin/thrashcam"
}

make_deb() {
    # Debian's zsh looks in another folder.
    mv "$work/root/usr/share/zsh/site-functions" "$work/root/usr/share/zsh/vendor-completions"
    mkdir "$work/root/DEBIAN"
    cat >"$work/root/DEBIAN/control" <<END
Package: thrashcam
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: thrashcam
Section: java
Priority: optional
Installed-Size: $(du -sk "$work/root" | cut -f1)
Depends: libc6 (>= 2.28)
Recommends: ca-certificates
Description: dashcam for JVM batch workers
 A JVMTI agent that reports which line of code filled the heap, however the JVM died.
END
    dpkg-deb --root-owner-group -Zgzip -z6 --build "$work/root" "$out"
}

umask 022
"$root/packaging/bootstrap.sh" build
"$root/packaging/test-tools.sh" portable
apt_install_missing rpm binutils
rm -rf "$work/root" "$out"
mkdir -p "$work/inih" "$out"
cp "$(pkg-config --variable=includedir inih)/ini.h" "$work/inih"
compile >"$work/build.log" 2>&1 || {
    cat "$work/build.log" >&2
    exit 1
}
bundle
version=$("$tree/bin/thrashcam" --version | cut -d' ' -f2)
tar --owner=0 --group=0 -C "$tree/.." -czf "$out/thrashcam-$version-linux-$machine.tar.gz" thrashcam
add_system_files
rpmbuild --quiet -bb --define "_topdir $work/rpm" --define "_rpmdir $out" --define "_build_name_fmt %%{NVRA}.rpm" \
    --define "thrashcam_version $version" --define "thrashcam_root $work/root" "$root/packaging/thrashcam.spec"
make_deb >/dev/null
ls -1 "$out"/*
