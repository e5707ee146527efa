# shellcheck shell=bash
# Plain build only: a sanitized one is never installed.
# Each way to install, away from the checkout, and the main job with what it installed.

unset PREFIX DESTDIR SANITIZE DEBEMAIL DEBFULLNAME

# package TARGET...: make them in ./build from the objects under test, which are not made again.
package() {
    local file finished=()
    for file in bpsample libbpsample.a obj/controller/cli/main.o; do
        install -D "$BUILD/$file" "build/$file"
        finished+=("--old-file=$PWD/build/$file")
    done
    make --silent -C "$ROOT" BUILD="$PWD/build" "${finished[@]}" "$@" >out 2>err ||
        fail "make $* failed"
}

# main_job COMMAND...: $BPSAMPLE samples this copy of the calls fixture, with the best engine.
main_job() {
    start_target "$@"
    remember_code
    start_sampler -p "$TARGET" -f probed -n 10
    tell first 300
    tell second 100
    stop_sampler
    assert_stacks 'main;first;probed 300' 'main;second;probed 100'
    assert_counts 400 40
    [[ $HOSTTYPE != x86_64 ]] || assert_eq gate "$(summary engine)" engine
    assert_unharmed
}

# files_in FOLDER
files_in() {
    find "$1" ! -type d -printf '%P %m\n' | LC_ALL=C sort
}

# The example of the parser's documentation, built by what pkg-config says of the copy in PREFIX.
assert_library_works() {
    local flags
    # shellcheck disable=SC2016,SC2162  # backquotes are Markdown's; backslashes are pkg-config's
    {
        sed -n '/^```c$/,/^```$/{/^```/!p}' "$ROOT/docs/mi-parser.md" >example.c
        read -a flags < <(PKG_CONFIG_LIBDIR=$1/lib/pkgconfig pkg-config --cflags --libs mi-parser)
    }
    cc -Wall -Werror -o example example.c "${flags[@]}"
    assert_eq $'inner\nmain' "$(./example <<<'^done,stack=[frame={func="inner"},frame={func="main"}]')"
}

# The repository is made from the source archive, so this needs no git history, and shows that the
# archive is whole.
test_install_from_a_git_url_of_the_source_archive() {
    need git
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    unset "${!GIT_DIR@}" "${!GIT_INDEX@}" "${!GIT_WORK@}"
    package dist
    mkdir origin
    tar -xf build/bpsample-*.tar.gz -C origin --strip-components=1
    [[ ! -e origin/.git && ! -e origin/build ]] || fail "the archive holds more than source"
    git -C origin init --quiet
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@example.invalid commit --quiet -m source
    git clone --quiet "file://$PWD/origin" 'a clone'
    rm -rf 'a clone/.git'
    diff -r --exclude=.git origin 'a clone' || fail "the archive holds files that git ignores"

    make --silent -j4 -C 'a clone' BUILD=build CFLAGS='-O0 -pipe' install PREFIX="$PWD/prefix"
    make --silent -C 'a clone' BUILD=build clean
    [[ ! -e 'a clone/build' ]] || fail "make clean left $(ls 'a clone/build')"
    BPSAMPLE=$PWD/prefix/bin/bpsample main_job "$FIXTURES/calls"
}

test_install_and_uninstall_honour_prefix_and_destdir() {
    need pkg-config
    local prefix="$PWD/Ann's tools"
    package install PREFIX="$prefix" CFLAGS=-O0
    assert_eq "bin/bpsample 755
include/mi_parser.h 644
lib/libmi_parser.a 644
lib/pkgconfig/mi-parser.pc 644
share/bash-completion/completions/bpsample 644
share/man/man1/bpsample.1 644
share/zsh/site-functions/_bpsample 644" "$(files_in "$prefix")" "installed files"

    (umask 077 && package install PREFIX="$prefix" DESTDIR="$PWD/a stage")
    diff -r "$prefix" "a stage$prefix" || fail "DESTDIR changes what is installed"
    assert_eq "$(files_in "$prefix")" "$(files_in "a stage$prefix")" "staged files"
    package uninstall PREFIX="$prefix" DESTDIR="$PWD/a stage"
    assert_eq '' "$(files_in 'a stage')" "staged files after uninstall"

    assert_library_works "$prefix"
    package uninstall PREFIX="$prefix"
    assert_eq '' "$(files_in "$prefix")" "files after uninstall"
}

test_install_from_the_debian_package() {
    command -v dpkg >/dev/null || skip "this system does not use dpkg"
    need dpkg-shlibdeps
    DEBFULLNAME='Test Packager' DEBEMAIL=test@example.invalid package deb
    local deb name
    deb=$(<out)
    dpkg-deb --field "$deb" >control
    assert_contains control "Version: $("$BPSAMPLE" --version | cut -d' ' -f2)"
    assert_contains control 'Maintainer: Test Packager <test@example.invalid>'
    for name in gdb libc6 libdw1 libelf1 libjansson4 libexpat1 zlib1g liblzma5; do
        assert_matches control "^Depends:.* $name"
    done
    [[ $HOSTTYPE != x86_64 ]] || assert_matches control '^Depends:.* libzydis'
    assert_eq root/root "$(dpkg-deb --contents "$deb" | awk '{ print $2 }' | sort -u)" owners

    dpkg-deb --raw-extract "$deb" root
    (cd root && md5sum --check --quiet DEBIAN/md5sums)
    zcmp root/usr/share/man/man1/bpsample.1.gz "$ROOT/docs/bpsample.1"
    cmp {root/usr/share/zsh/vendor-completions,"$ROOT/scripts/completion"}/_bpsample
    cmp root/usr/share/bash-completion/completions/bpsample "$ROOT/scripts/completion/bpsample.bash"
    BPSAMPLE=$PWD/root/usr/bin/bpsample main_job "$FIXTURES/calls"
}

# libraries_of PROGRAM: the paths of all that it loads.
libraries_of() {
    ldd "$1" | grep -oP '(^\s|=> )\K/\S+'
}

# A root folder whose only libraries are the C library's. gdb's are where only gdb looks.
make_bare_host() {
    local gdb library
    gdb=$(command -pv gdb) # the system's own, where the PATH may lead to a script
    mkdir -p host/{bin,tmp,gdb}
    while read -r library; do
        case ${library##*/} in
        ld-* | ld64.* | lib[cm].so.*) install -D "$library" "host$library" ;;
        *) cp -L "$library" host/gdb ;;
        esac
    done < <(libraries_of "$gdb")
    cp -L "$gdb" host/gdb/gdb
    cp -L /bin/sh "$FIXTURES/calls" host/bin
    libraries_of /bin/sh | xargs cp -Ln --parents -t host
    printf '#!/bin/sh\nLD_LIBRARY_PATH=/gdb exec /gdb/gdb "$@"\n' >host/bin/gdb
    printf '#!/bin/sh\nPATH=/bin exec %s . /bin/bpsample "$@"\n' "$(command -v chroot)" >enter
    chmod +x host/bin/gdb enter
}

# Runs in a mount namespace of its own, which ends with it.
main_job_on_the_bare_host() {
    local folder
    BPSAMPLE=$PWD/enter
    # gdb does not start without the files of the interpreter that is built into it.
    for folder in /proc /dev /usr/share/gdb /usr/lib{,64}/python3.*; do
        [[ -d $folder ]] || continue
        mkdir -p "host$folder"
        mount --rbind "$folder" "host$folder"
    done
    cd host || exit
    main_job chroot . /bin/calls
}

test_install_the_portable_build_on_a_host_with_only_gdb_and_libc() {
    PATH+=:/usr/sbin:/sbin
    need unshare mount chroot readelf
    package portable
    assert_matches out 'needs gdb, and glibc 2\.[0-9]+ or later'
    assert_eq '' "$(readelf --dynamic build/bpsample-portable | grep NEEDED |
        grep -vE '\[(lib(c|m|dl|pthread)\.so|ld)' || true)" "libraries beyond the C library"

    local unshare=(unshare --mount)
    ((EUID == 0)) || unshare+=(--map-root-user)
    "${unshare[@]}" true || skip "this system allows no mount namespace"
    make_bare_host
    cp "$BPSAMPLE" host/bin/bpsample
    ! "${unshare[@]}" chroot host /bin/bpsample --version 2>err || fail "the host is not bare"
    assert_contains err 'error while loading shared libraries'

    cp build/bpsample-portable host/bin/bpsample
    # shellcheck disable=SC2016  # that bash expands them
    "${unshare[@]}" bash -euo pipefail -c 'source "$1"; source "$2"; main_job_on_the_bare_host' \
        bash "$ROOT/tests/e2e/lib.sh" "${BASH_SOURCE[0]}"
}
