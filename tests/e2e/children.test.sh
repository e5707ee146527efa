# shellcheck shell=bash
# --follow-forks.

# by_process [OPTION...]: "NAME WEIGHT" for each process, without its id, sorted.
by_process() {
    "$BPSAMPLE" --folded --by process "$@" |
        awk '{ split($0, frames, ";"); sum[frames[1]] += $NF }
             END { for (name in sum) { short = name; sub(/[^a-z].*/, "", short); print short, sum[name] } }' |
        LC_ALL=C sort | paste -sd,
}

hire() {
    say hire "$1"
    hear
}

assert_children_released() {
    local child
    for child in $(pgrep -P "$TARGET"); do
        is_untraced "$child" || fail "process $child is still traced"
        assert_eq "$CODE" "$(code_digest "$child")" "checksum of the code of process $child"
    done
}

test_each_existing_workers_are_told_apart() {
    start_target "$FIXTURES/workers"
    remember_code
    hire 2
    attach -f probed -n 1 --follow-forks
    tell work 20
    tell own 5
    stop_sampler
    assert_children_released
    assert_unharmed 'work 1'
    assert_counts 45 45
    assert_eq 'master 5,worker 20,worker 20' "$(by_process)"
}

test_each_heap_of_existing_workers() {
    start_target "$FIXTURES/workers"
    hire 2
    attach --heap --sample-bytes 0 --follow-forks
    tell work 7
    stop_sampler
    assert_eq 'worker 700,worker 700' "$(by_process --focus '^probed$')"
}

# worker_is_counted: give the pool work until some of it shows in the recording.
worker_is_counted() {
    tell work 1
    [[ $(by_process 2>/dev/null) == worker* ]]
}

test_each_later_worker_is_found() {
    start_target "$FIXTURES/workers"
    remember_code
    attach -f probed -n 1 --follow-forks --interval 0.05
    hire 1
    wait_until worker_is_counted
    stop_sampler
    assert_children_released
    assert_unharmed 'work 1'
    [[ $ENGINE == gate ]] || assert_contains sampler.err 'first hits may be missing'
}

test_gate_counts_children_from_their_first_instruction() {
    start_target "$FIXTURES/workers"
    remember_code
    ENGINE=gate attach -f probed -n 1 --follow-forks
    tell brief 30
    tell exec 11
    hire 3
    tell work 4
    stop_sampler
    assert_children_released
    assert_unharmed 'brief 1'
    assert_counts 83 83
    assert_eq 'anew 11,brief 30,brief 30,worker 4,worker 4,worker 4' "$(by_process)"
    assert_lacks sampler.err missing
}

test_children_are_left_alone_without_the_option() {
    start_target "$FIXTURES/workers"
    hire 1
    ENGINE=gate attach -f probed -n 1
    tell work 9
    tell brief 9
    tell own 2
    stop_sampler
    assert_counts 2 2
}

test_posix_spawn_is_unharmed() {
    local round
    start_target "$FIXTURES/workers"
    remember_code
    ENGINE=gate attach -f probed -n 1 --follow-forks
    for round in {1..20}; do
        tell spawn "$round"
    done
    tell own 3
    stop_sampler
    assert_unharmed 'spawn 1'
    assert_eq 'master 3' "$(by_process --focus '^master')"
}

test_daemon_outlives_a_launched_command() {
    ENGINE=gate launch 'own 2,daemon 40' -f probed -n 1 --follow-forks -- "$FIXTURES/workers"
    assert_counts 42 42
    assert_eq 'daemon 40,master 2' "$(by_process)"
}

test_worker_that_exits_takes_its_blocks_along() {
    start_target "$FIXTURES/workers"
    ENGINE=gate attach --heap --sample-bytes 0 --follow-forks --interval 0.05
    tell brief 5
    tell own 1
    wait_until only_the_master_holds_memory
    stop_sampler
    assert_eq 'brief 500,brief 500,master 100' "$(by_process --focus '^probed$' --weight bytes)"
}

# It renames itself just before it allocates, and a name is remembered for a moment.
only_the_master_holds_memory() {
    [[ $(by_process --focus '^probed$' 2>/dev/null) =~ ^(master|workers)\ 100$ ]]
}

test_children_of_a_launched_command_leave_their_leaks() {
    ENGINE=gate launch 'brief 5' --heap --sample-bytes 0 --follow-forks -- "$FIXTURES/workers"
    assert_eq 'brief 500,brief 500' "$(by_process --focus '^probed$')"
}

test_launched_server_does_not_grow_by_its_dead_children() {
    mkfifo orders
    exec 7<>orders
    start_sampler --heap --sample-bytes 0 --follow-forks --interval 0.05 -- "$FIXTURES/workers" <orders
    printf 'brief 5\nown 1\n' >&7
    wait_until only_the_master_holds_memory
    exec 7>&-
    finish_sampler
}

test_forks_go_on_after_bpsample_is_killed() {
    start_target "$FIXTURES/workers"
    ENGINE=gate attach -f probed -n 1 --follow-forks
    kill -KILL -- "-$SAMPLER"
    reap "$SAMPLER"
    tell brief 5
    tell exec 5
    finish_target 0
}

nginx_answers() {
    [[ $(curl --silent --unix-socket http.sock http://localhost/) == hello ]]
}

has_workers_other_than() {
    local now
    now=$(pgrep -P "$TARGET" | sort)
    [[ $(wc -l <<<"$now") == 2 && -z $(comm -12 <(echo "$1") <(echo "$now")) ]]
}

test_nginx_across_a_reload() {
    local nginx before request
    nginx=$(PATH=$PATH:/usr/sbin command -v nginx) || missing nginx
    need curl
    cat >nginx.conf <<END
daemon off; worker_processes 2; pid $PWD/nginx.pid; error_log $PWD/nginx.log; user $(id -un) $(id -gn);
events {}
http {
    access_log off;
    client_body_temp_path $PWD/t; proxy_temp_path $PWD/t; fastcgi_temp_path $PWD/t;
    uwsgi_temp_path $PWD/t; scgi_temp_path $PWD/t;
    server { listen unix:$PWD/http.sock; return 200 hello; }
}
END
    "$FIXTURES/traceable" "$nginx" -e "$PWD/nginx.log" -c "$PWD/nginx.conf" &
    TARGET=$!
    STARTED+=("$TARGET")
    wait_until nginx_answers
    wait_until has_workers_other_than ''
    # A worker has libraries that the master has not, and has loaded them once it is asleep.
    before=$(pgrep -P "$TARGET" | head -n 1)
    wait_until grep -qE "^(232|22|281) " "/proc/$before/syscall" # in epoll_wait
    CODE=$(code_digest "$before")
    ENGINE=gate attach -f ngx_http_create_request -n 1 --follow-forks
    for request in {1..5}; do
        nginx_answers || fail "request $request failed"
    done
    before=$(pgrep -P "$TARGET" | sort)
    kill -HUP "$TARGET"
    wait_until has_workers_other_than "$before"
    for request in {6..12}; do
        nginx_answers || fail "request $request failed"
    done
    stop_sampler
    assert_children_released
    assert_counts 12 12
    nginx_answers || fail "nginx no longer answers"
    kill -QUIT "$TARGET"
    reap "$TARGET"
    assert_lacks nginx.log '[alert]'
}
