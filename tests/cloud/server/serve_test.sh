#!/usr/bin/env bash
# Drives `widetable serve`, alone and with Google's tools. A case skips if its tool is absent.
#
#   serve_test.sh PROGRAM CASE [ARGUMENT...]    CASE is one of the functions below.
#
# Node finds its packages through NODE_PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/script.sh
source "$here/../../support/script.sh"
# shellcheck source=tests/support/servers.sh
source "$here/../../support/servers.sh"
trap 'stop_servers; rm -rf "$work"' EXIT
program=$(realpath "$1")
cd "$work"
exec </dev/null
# Or Google's clients would look for credentials and a cloud to report to.
export METADATA_SERVER_DETECTION=none
cbt() { command cbt -project p -instance i -creds /dev/null "$@" 2>err; }

skip() {
  echo "Skipped: $*"
  exit 77
}
need_node_package() {
  node -e 'require.resolve(process.argv[1])' "$1" 2>/dev/null || skip "node does not find $1"
}
# The output of the command that follows, with runs of blanks as one space, holds $1.
shows() {
  local output
  output=$("${@:2}" | tr -s ' \t\n\0' ' ') || fail "${*:2}: $(cat err)"
  [[ $output == *"$1"* ]] || fail "${*:2}: expected \"$1\" in \"$output\""
}
# `serve` exits with the status $1 and says $2.
refuses() {
  local status=0
  timeout 60 "$program" serve "${@:3}" 2>err || status=$?
  ((status == $1)) || fail "serve ${*:3}: status $status, not $1"
  grep -qF -- "$2" err || fail "serve ${*:3}: expected \"$2\", but got: $(<err)"
}
restart_after_kill() {
  if stop_server KILL; then fail "the server was not killed"; fi
  start_widetable "$program" db
}

command_line() {
  echo secret >token
  echo >blank
  refuses 2 'both TLS and a token' --db db --listen 0.0.0.0:0
  refuses 2 'both TLS and a token' --db db --listen 0.0.0.0:0 --token-file token
  refuses 2 'not an address' --db db --listen 8086
  refuses 2 'is empty' --db db --listen 127.0.0.1:0 --token-file blank
  refuses 2 'No such file' --db db --listen 127.0.0.1:0 --tls-key absent
  refuses 2 'calls at once' --db db --listen 127.0.0.1:0 --max-calls 0
  refuses 2 'not an age' --db db --listen 127.0.0.1:0 --drain-time 10
  refuses 2 'drain' --db db --listen 127.0.0.1:0 --drain-time 2d
  refuses 2 'request' --db db --listen 127.0.0.1:0 --max-request-bytes 1023
  refuses 2 'contradict' --db db --listen 127.0.0.1:0 --sync --no-sync
  refuses 2 'PROJECT/INSTANCE' --db db --listen 127.0.0.1:0 --instance p
  refuses 2 'not a size' --db db --listen 127.0.0.1:0 --memory-budget 1MB
  refuses 2 'not a size' --db db --listen 127.0.0.1:0 --memory-budget 9999999999999GiB
  refuses 2 'from 8 MiB' --db db --listen 127.0.0.1:0 --memory-budget 8191KiB
  refuses 2 'stall timeout' --db db --listen 127.0.0.1:0 --stall-timeout 0
  [[ ! -e db ]] || fail "a refused command created the database"

  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
    -keyout key -out certificate 2>/dev/null
  start_widetable "$program" db --tls-certificate certificate --tls-key key --token-file token \
    --drain-time 0 --max-request-bytes 1024 --memory-budget 8MiB
  shows 'Verification: OK' openssl s_client -connect "$address" -alpn h2 -CAfile certificate
  refuses 1 'cannot listen' --db other --listen "$address"
  refuses 1 'open' --db db --listen 127.0.0.1:0
  stop_server TERM || fail "SIGTERM gave status $?: $(<"$server_log")"
  "$program" --db db createtable t
}

indexes() {
  "$program" --db db createtable t f
  "$program" --db db createindex t by-q f:q --asynchronous
  start_widetable "$program" db
  "$program" --db bigtable://p/i set t row f:q=v
  local tries=0
  until [[ $("$program" --db db listindexes 2>err) == *current* ]]; do
    ((++tries < 200)) || fail "the index did not follow a write: $(<err)"
    sleep 0.1
  done
  [[ $("$program" --db db queryindex t by-q v --keys-only) == row ]] || fail "the row was not found"
  "$program" --db bigtable://p/i deletetable t --yes
  stop_server TERM || fail "SIGTERM gave status $?: $(<"$server_log")"
}

# Sets $syncs to how often the server, with these options, syncs a file during 20 writes.
count_syncs() {
  start_widetable "$program" db "$@"
  "$program" --db bigtable://p/i count t >/dev/null
  strace -f -e trace=fsync,fdatasync -o trace -p "$server_pid" 2>attached &
  local tracer=$! i
  until grep -q attached attached; do
    kill -0 "$tracer" 2>/dev/null || skip "strace cannot attach: $(<attached)"
    sleep 0.02
  done
  for i in {1..20}; do "$program" --db bigtable://p/i set t "row$i" f:q=v; done
  stop_server KILL || true
  wait "$tracer" || true
  syncs=$(grep -c 'sync(' trace || true)
  rm attached
}

syncing() {
  type -P strace >/dev/null || skip "there is no strace"
  "$program" --db db createtable t f
  count_syncs
  ((syncs >= 20)) || fail "by default it synced $syncs times"
  count_syncs --sync
  ((syncs >= 20)) || fail "with --sync it synced $syncs times"
  count_syncs --no-sync
  ((syncs < 20)) || fail "with --no-sync it synced $syncs times"
}

other_users() {
  local as_owner=(setpriv --reuid 60001 --regid 60001 --clear-groups)
  local as_other=(setpriv --reuid 60002 --regid 60002 --clear-groups)
  "${as_other[@]}" true 2>/dev/null || skip "only root can be two other users"
  chmod 755 .
  cp "$program" widetable
  "${as_other[@]}" ./widetable --version >/dev/null || skip "other users cannot run the program"
  install -d -o 60001 db
  local client=(./widetable --db bigtable://p/i)

  start_server "${as_owner[@]}" ./widetable --db db serve --listen 127.0.0.1:0
  "${as_owner[@]}" "${client[@]}" createtable t f
  "${client[@]}" set t row f:q=secret
  if "${as_other[@]}" ./widetable --db db read t 2>err; then fail "another user read the files"; fi

  if "${as_other[@]}" "${client[@]}" read t 2>err; then fail "another user read the table"; fi
  grep -q 'only its own user' err || fail "$(<err)"
  if "${as_other[@]}" "${client[@]}" deletetable t --yes 2>err; then fail "another user dropped it"; fi
  shows secret "${as_owner[@]}" "${client[@]}" read t
  stop_server TERM

  start_server "${as_owner[@]}" ./widetable --db db serve --listen 127.0.0.1:0 --insecure
  shows secret "${as_other[@]}" "${client[@]}" read t
}

instances() {
  at() { "$program" --db "bigtable://$1" "${@:2}" 2>err; }
  "$program" --db db createtable t f
  "$program" --db db set t row f:q=own
  start_widetable "$program" db
  shows own at p/first read t
  at p/second createtable t f || fail "$(<err)"
  at p/second set t row f:q=guest
  at p/third createtable t f
  at p/third deletetable t --yes
  restart_after_kill
  shows guest at p/second read t
  shows own at p/first read t
  stop_server TERM

  [[ $("$program" --db db ls) != *second* ]] || fail "ls shows another instance's table"
  shows '@p/second:t' "$program" --db db stats
  shows guest "$program" --db db read @p/second:t
  "$program" --db db copy copied 2>err
  grep -q 'left out @p/second:t' err || fail "copy passed over a table in silence: $(<err)"
  "$program" --db db compact 2>err
  grep -q 'compacted @p/second:t' err || fail "compact passed over a table: $(<err)"
  "$program" --db db verify
  "$program" --db db backup saved
  "$program" --db restored restore saved
  "$program" --db db salvage salvaged
  local copy
  for copy in restored salvaged; do
    start_widetable "$program" "$copy"
    if at p/new read t; then fail "$copy forgot which instance has its tables"; fi
    shows guest at p/second read t
    shows own at p/first read t
    stop_server TERM
  done

  refuses 1 '@p/second:t' --db db --listen 127.0.0.1:0 --instance p/second
  "$program" --db db deletetable @p/second:t --yes
  start_widetable "$program" db --instance p/second
  shows own at p/second read t
}

# Go's client gives up on a stream that ends within a message.
cbt_resumes() {
  type -P cbt >/dev/null || skip "there is no cbt"
  awk 'BEGIN { print "k,v"; for (i = 0; i < 4000; ++i) printf "%d,%010000d\n", i, i }' >rows.csv
  "$program" --db db import t rows.csv --create --family f --key '{k}'
  start_widetable "$program" db --stall-timeout 100ms
  cbt read t | { sleep 2 && grep -c ' f:v '; } >count || fail "cbt failed: $(<err)"
  [[ $(<count) == 4000 ]] || fail "cbt read $(<count) rows"
}

# $1 is the number of restarts.
node_restarts() {
  need_node_package @google-cloud/bigtable
  "$program" --db db createtable t f
  local row i
  for row in a b c; do "$program" --db db set t "$row" f:q=v; done
  start_widetable "$program" db
  node "$here/node_client.js" poll >progress &
  local poller=$!
  server_pids=("$poller" "${server_pids[@]}") # It is stopped after the server.
  for ((i = 0; i < ${1:-6}; ++i)); do
    local before
    before=$(wc -c <progress)
    until (($(wc -c <progress) > before + 20)); do
      kill -0 "$poller" 2>/dev/null || fail "the client failed after $i restarts"
      sleep 0.02
    done
    stop_server TERM
    start_server "$program" --db db serve --listen "$address" --drain-time $((i % 2))s
  done
  stop_server TERM
  stop_server TERM || fail "the client failed"
}

with_cbt() {
  type -P cbt >/dev/null || skip "there is no cbt"
  start_widetable "$program" db
  cbt createtable t families=f:maxversions=2,sum:never:intsum splits=m
  cbt createtable gone
  cbt deletetable gone
  cbt createfamily t g
  cbt createfamily t dropped
  cbt deletefamily t dropped
  cbt setgcpolicy t g maxage=30d or maxversions=1
  cbt set t doomed f:a=1
  cbt deleteallrows t
  cbt set t one f:a=first@1000 f:a=second@2000 f:a=third@3000 f:b=x g:c=now
  cbt deletecolumn t one f b
  cbt addtocell t one sum:n=65@0
  cbt addtocell t one sum:n=1@0
  printf ',f,g\n,a,b\nthree,3,4\ntwo,5,6\nzero,7,8\n' >rows.csv
  cbt import t rows.csv
  cbt deleterow t zero
  if cbt set t one absent:a=1; then fail "cbt wrote to a family that is not there"; fi
  grep -q NotFound err || fail "$(<err)"

  restart_after_kill
  [[ $(cbt ls) == t ]] || fail "the tables are: $(cbt ls)"
  shows 'f versions() > 2' cbt ls t
  shows 'g (age() > 30d || versions() > 1)' cbt ls t
  [[ $(cbt count t) == 3 ]] || fail "there are $(cbt count t) rows"
  [[ $(cbt lookup t one columns=f:,g: | grep -o '".*"' | tr -d '\n') == '"third""second""now"' ]] ||
    fail "the row is: $(cbt lookup t one)"
  shows '\x00B"' cbt lookup t one columns=sum:n
  shows 'two f:a' cbt read t reversed=true count=1
  shows 'three f:a' cbt read t prefix=th
  shows 'rows_returned_count: 2' cbt read t start=p include-stats=full
  cbt waitforreplication t
  stop_server TERM
  [[ $("$program" --db db count t) == 3 ]] || fail "the command line reads other rows"
}

with_node() {
  need_node_package @google-cloud/bigtable
  start_widetable "$program" db
  node "$here/node_client.js" write
  restart_after_kill
  node "$here/node_client.js" read
}

# $1 is the folder of a program that sends the same random operations to two servers, and compares
# the answers. It runs $2 seeds of $3 operations.
differential() {
  skip_without "$1/differential.js"
  find_emulator >/dev/null || skip "there is no emulator"
  need_node_package google-proto-files
  start_emulator
  local emulator=$address seed
  start_widetable "$program" db
  for ((seed = 1; seed <= ${2:-10}; ++seed)); do
    node "$1/differential.js" --a "$emulator" --b "$address" --seed "$seed" --ops "${3:-300}"
  done
}

"${@:2}"
