# shellcheck shell=bash
# The page of --html, in Chromium. One browser serves all the checks of tests/browser/page.mjs.
# Plain build only: html.test.sh gives the same code to the sanitizers.

test_page_in_chromium() {
    need chromium chromedriver node
    cp "$ROOT"/tests/recordings/*.data .
    node "$ROOT/tests/browser/made-up.mjs" 12 86400 1 >day.data
    head -c 12 heap.data >empty.data
    printf '%s\n' 'main;kept 10' 'main;fixed 2.5' 'main;walk;walk 4' >before.folded
    printf '%s\n' 'main;kept 10' 'main;added 7' 'main;walk;walk 1' >after.folded
    printf '%s 1\n' '<!--;<script>' '</script><img src=x>;@DATA@' '&lt;]]>-->' >'<!--<script>.folded'
    echo "$(seq -f 'f%g' -s ';' 300) 1" >deep.folded
    cat >valgrind.log <<'END'
==7== 48 bytes in 2 blocks are definitely lost in loss record 1 of 2
==7==    at 0x48417B4: malloc (vg_replace_malloc.c:381)
==7==    by 0x109146: lose (a.c:5)
==7==    by 0x109170: main (a.c:14)
==7==
==7== 100 bytes in 1 blocks are still reachable in loss record 2 of 2
==7==    at 0x48417B4: malloc (vg_replace_malloc.c:381)
==7==    by 0x109156: keep (a.c:9)
==7==    by 0x109180: main (a.c:15)
==7==
END
    TMPDIR=$PWD node "$ROOT/tests/browser/page.mjs"
}
