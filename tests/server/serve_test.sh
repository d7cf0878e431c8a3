#!/usr/bin/env bash
# Drives `widetable serve`, alone and with Google's tools. A case skips if its tool is absent.
#
#   serve_test.sh PROGRAM CASE [ARGUMENT...]    CASE is one of the functions below.
#
# Node finds its packages through NODE_PATH.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/script.sh
source "$here/../support/script.sh"
# shellcheck source=tests/support/servers.sh
source "$here/../support/servers.sh"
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
  [[ ! -e db ]] || fail "a refused command created the database"

  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
    -keyout key -out certificate 2>/dev/null
  start_widetable "$program" db --tls-certificate certificate --tls-key key --token-file token \
    --drain-time 0 --max-request-bytes 1024
  shows 'Verification: OK' openssl s_client -connect "$address" -alpn h2 -CAfile certificate
  refuses 1 'cannot listen' --db other --listen "$address"
  refuses 1 'open' --db db --listen 127.0.0.1:0
  stop_server TERM || fail "SIGTERM gave status $?: $(<"$server_log")"
  "$program" --db db createtable t
}

indexes() {
  "$program" --db db createtable t f
  "$program" --db db createindex t by-q f:q
  start_widetable "$program" db
  "$program" --db bigtable://p/i set t row f:q=v
  local tries=0
  until [[ $("$program" --db db queryindex t by-q v --keys-only 2>err) == row ]]; do
    ((++tries < 200)) || fail "the index did not follow a write: $(<err)"
    sleep 0.1
  done
  "$program" --db bigtable://p/i deletetable t --yes
  stop_server TERM || fail "SIGTERM gave status $?: $(<"$server_log")"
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
