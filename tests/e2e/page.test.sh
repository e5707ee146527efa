# shellcheck shell=bash
# The page of --html, in Chromium. One browser serves all the checks of tests/browser/page.mjs.

test_page_in_chromium() {
    need chromium chromedriver node
    cp "$ROOT"/tests/recordings/*.data .
    node "$ROOT/tests/browser/made-up.mjs" 12 86400 1 >day.data
    head -c 12 heap.data >empty.data
    printf '%s\n' 'main;kept 10' 'main;fixed 2.5' 'main;walk;walk 4' >before.folded
    printf '%s\n' 'main;kept 10' 'main;added 7' 'main;walk;walk 1' >after.folded
    printf '%s 1\n' '<!--;<script>' '</script><img src=x>;@DATA@' '&lt;]]>-->' >'<!--<script>.folded'
    TMPDIR=$PWD node "$ROOT/tests/browser/page.mjs"
}
