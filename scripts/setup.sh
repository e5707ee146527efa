# shellcheck shell=bash
# Sourced by the other scripts: the Debian and Ubuntu packages that each job needs, and a way to
# install those that are missing.
# shellcheck disable=SC2034  # the lists are read by the scripts that source this one

BUILD_PACKAGES=(gcc make libc6-dev gdb libdw-dev libelf-dev libiberty-dev libjansson-dev zlib1g-dev
    liblzma-dev libzydis-dev libexpat1-dev)
EXAMPLE_PACKAGES=(pkg-config libxml2-dev)
PACKAGING_PACKAGES=(dpkg-dev libbz2-dev) # for make deb and make portable
TEST_PACKAGES=(g++ jq libcmocka-dev libxml2-utils php-cli php-xml libdevel-nytprof-perl libc6-dbg
    binutils man-db procps util-linux bsdutils clang lld musl-tools dwz xz-utils
    libjemalloc-dev libgoogle-perftools-dev libmimalloc-dev valgrind nginx-light curl
    mono-runtime mono-mcs libdebuginfod1 gdbserver gdb-multiarch qemu-user socat
    gcc-powerpc-linux-gnu libc6-dev-powerpc-cross gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    gcc-i686-linux-gnu libc6-dev-i386-cross libc6-i386 lib32stdc++6 file git zsh bash-completion mount)
command -v go >/dev/null || TEST_PACKAGES+=(golang-go)
TEST_PACKAGES+=(chromium chromium-driver)
command -v node >/dev/null || TEST_PACKAGES+=(nodejs)
FUZZ_PACKAGES=(clang libclang-rt-dev libcmocka-dev)
LINT_PACKAGES=(clang-format-14 clang-tidy-14 shellcheck)

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Prints the installed packages, and the names that they provide (pkgconf provides pkg-config).
installed_packages() {
    dpkg-query --show --showformat='${db:Status-Status} ${Package},${Provides}\n' |
        sed -n 's/^installed //p' | tr ',' '\n' | awk 'NF { print $1 }'
}

# install_missing PACKAGE...
install_missing() {
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu, so install your system's equivalents of: $*"
        return 0
    fi

    local missing index as_root=()
    mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(installed_packages))
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "packages are missing and there is no sudo; as root, run: apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi
    say "missing ${missing[*]}; updating the package lists"
    # One unreachable source fails the update, although the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
    # A release that has dropped LLVM 14 gets its default one.
    for index in "${!missing[@]}"; do
        apt-cache show "${missing[index]}" &>/dev/null || missing[index]=${missing[index]%-14}
    done
    say "installing ${missing[*]}"
    # NEEDRESTART_SUSPEND keeps Ubuntu from restarting the machine's services afterwards.
    if ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2; then
        say "could not install ${missing[*]}"
        return 1
    fi
    if [[ " ${missing[*]} " == *" nginx-light "* ]]; then
        say "the nginx package enables a service on port 80, which the tests do not use;" \
            "unless you want it, run as root: systemctl disable --now nginx"
    fi
}
