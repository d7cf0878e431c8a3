#!/usr/bin/env bash
# Replicates between real processes on 127.0.0.1.
#
#   cluster_test.sh PROGRAM CASE    CASE is one of the functions below.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/script.sh
source "$here/../../support/script.sh"
# shellcheck source=tests/support/servers.sh
source "$here/../../support/servers.sh"
declare -A addresses pids
trap 'kill -KILL "${pids[@]}" 2>/dev/null || true; wait 2>/dev/null; rm -rf "$work"' EXIT
program=$(realpath "$1")
cd "$work"
exec </dev/null

name_clusters() {
  local port
  for port in $(free_ports $#); do
    addresses[$1]=127.0.0.1:$port
    shift
  done
}
start() {
  local name peers=()
  for name in "${!addresses[@]}"; do
    [[ $name == "$1" ]] || peers+=(--peer "$name=${addresses[$name]}")
  done
  start_server "$program" --db "$1" serve --listen "${addresses[$1]}" --cluster "$1" "${peers[@]}" "${@:2}"
  pids[$1]=$server_pid
}
crash() {
  kill -KILL "${pids[$1]}"
  wait "${pids[$1]}" 2>/dev/null || true
  unset "pids[$1]"
}
at() { "$program" --db "widetable://${addresses[$1]}" "${@:2}"; }
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@" 2>last_error; do
    ((SECONDS < deadline)) || fail "$*: $(cat last_error tmp.*)"
    sleep 0.1
  done
}
all_alike() {
  local name
  for name in "$@"; do
    at "$name" export t >"$name.jsonl" && cmp "$1.jsonl" "$name.jsonl" >&2 || return
  done
}
is_active() { at "$1" clusters 2>&1 | grep -F 'is active' >/dev/null; }

# Writes and deletes through any cluster, in rounds that it counts, until the file "stop" exists.
load() {
  local round url="widetable://${addresses[b]},${addresses[c]},${addresses[a]}?routing=any$1"
  for ((round = 1; ; ++round)); do
    [[ -e stop ]] && return
    { echo id,v && seq -f "$2$round-%g,1" 200 && seq -f "shared-%g,$2$round" 20; } >"$2.csv"
    "$program" --db "$url" import t "$2.csv" --key '{id}' --family f 2>"$2.err" || break
    "$program" --db "$url" deleterow t "shared-$((round % 20))" 2>"$2.err" ||
      grep -qF 'there is no row' "$2.err" || break
    echo >>"$2.rounds"
  done
  mv "$2.err" load_failed
}
has_rounds() { [[ -e load_failed ]] || (($(wc -l <"$1.rounds") >= $2)); }
goes_on() {
  local client
  for client in x y; do eventually has_rounds $client $(($(wc -l <$client.rounds) + 2)); done
  [[ ! -e load_failed ]] || fail "a client failed: $(<load_failed)"
}

primaries() {
  name_clusters a b c
  start a
  at a createtable t f:maxversions=2
  for name in b c; do
    start $name --join
    eventually is_active $name
  done
  touch x.rounds y.rounds
  load '' x &
  pids[x]=$!
  load '&affinity=row' y &
  pids[y]=$!
  for name in b a; do
    goes_on
    crash $name
    goes_on
    start $name
  done
  # A process that is stopped keeps its connections and answers nothing, as if it were cut off.
  kill -STOP "${pids[b]}"
  goes_on
  kill -CONT "${pids[b]}"
  touch stop
  wait "${pids[x]}" "${pids[y]}"
  unset 'pids[x]' 'pids[y]'
  [[ ! -e load_failed ]] || fail "a client failed: $(<load_failed)"
  eventually all_alike a b c
  (($(grep -vc '"shared-' a.jsonl) == 200 * $(cat ./?.rounds | wc -l))) || fail "rows are missing"
  if command -v cbt >/dev/null; then
    timeout 100 cbt -project p -instance i -creds /dev/null waitforreplication t
  fi
}

failover() {
  name_clusters a b
  "$program" --db a createtable t f n:never:intsum
  "$program" --db a set t seeded f:q=1
  "$program" --db other createtable own
  if "$program" --db other serve --listen 127.0.0.1:0 --cluster b --peer a=127.0.0.1:1 --join 2>err; then
    fail "a database with other data joined"
  fi
  grep -qF 'only an empty database' err || fail "$(<err)"
  start a
  start b --join --standby
  eventually all_alike a b
  if at b set t r f:q=1 2>err; then fail "the standby took a write"; fi
  grep -qF 'is a standby' err || fail "$(<err)"

  crash a
  "$program" --db a set t 'never\xff' 'f:q="shipped"'
  "$program" --db a addtocell t seeded n:q=7
  "$program" --db a addtocell t seeded n:q=2
  at b promote
  at b addtocell t seeded n:q=1000
  at b set t new f:q=2
  start a
  eventually all_alike b a
  at b import t a/unshipped-*-t.jsonl
  eventually all_alike b a
  [[ $(at a count t) == 3 ]] || fail "the unshipped row is missing: $(<a.jsonl)"
  at a lookup t seeded | grep -w 1009 >/dev/null || fail "the inputs do not add up: $(at a lookup t seeded)"
  [[ $(at b clusters --format csv) == *b,leader,0*a,standby,* ]] || fail "$(at b clusters)"

  at b removecluster a
  eventually grep -qF 'start it with --join' "$server_log"
  at a leave --yes
  at a set t own f:q=3
}

restore_until() {
  "$program" --db db createtable t f
  "$program" --db db setchangestream t
  "$program" --db db backup monday
  "$program" --db db set t kept f:q=1
  local moment
  moment=$(date +%s%6N)
  "$program" --db db droprows t --all --yes
  "$program" --db restored restore monday --until "$moment" --source db
  [[ $("$program" --db restored count t) == 1 ]] || fail "the row did not come back"
  if "$program" --db more restore monday --until now 2>err; then fail "it needs no source"; fi
  if "$program" --db more restore monday --until 2999-01-01 --source db 2>err; then
    fail "it restored to the future"
  fi
}

"${@:2}"
