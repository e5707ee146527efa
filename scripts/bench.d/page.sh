# shellcheck shell=bash
# How soon Chromium shows the page of 100,000 stacks, beside flamegraph.pl's picture of them.
# Both draw the frames of a pixel or more. The page also holds all the others, in five weights and
# over time. At its default width of 0.1 pixels, the picture takes Chromium many times as long.

page_row() {
    local name seconds
    node tests/browser/made-up.mjs "$1" 16 $(($1 / 8)) >"$WORK/page.data"
    "$BPSAMPLE" -i "$WORK/page.data" --weight bytes --html >"$WORK/page.html"
    "$BPSAMPLE" -i "$WORK/page.data" --weight bytes --folded >"$WORK/page.folded"
    (($(wc -l <"$WORK/page.folded") == $1)) || die "expected $1 stacks"
    perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl --minwidth 1 "$WORK/page.folded" \
        >"$WORK/page.svg"
    node scripts/bench.d/page.mjs "$(rounds 5)" "$WORK"/page.{html,svg} >"$WORK/page.times"
    while read -r name seconds; do
        add "$name" "$seconds"
    done <"$WORK/page.times"
    for name in "html --html" "svg flamegraph.pl"; do
        printf '  %-14s %s s, %.1f MiB\n' "${name#* }" "$(spread "page.${name% *}" 2)" \
            "$(calc "$(wc -c <"$WORK/page.${name% *}") / 2^20")"
    done
    printf '  the page takes %.2f times as long\n' "$(calc "$(median page.html) / $(median page.svg)")"
}

bench_page() {
    local stacks seconds
    stacks=$(sized 100000 1000)
    command -v node >/dev/null || install_missing nodejs
    install_missing chromium chromium-driver libdevel-nytprof-perl
    printf '\npage: from opening to painting %d stacks, in %s\n' "$stacks" \
        "$(chromium --version 2>/dev/null | cut -d ' ' -f 1,2)"
    row page page_row "$stacks"
    if ! has page.html; then
        goal_unmeasured "the page of 100,000 stacks"
        return
    fi
    seconds=$(median page.html)
    goal "opening the page of 100,000 stacks" "$(printf '%.2f s' "$seconds")" "2 or less" \
        "$seconds <= 2"
}
