#!/usr/bin/env bash
# Runs programs on a URL, against a server that it starts on 127.0.0.1.
#
#   programs_test.sh PROGRAM SERVER CASE [ARGUMENT]
#
# SERVER is "ours", or the path of Google's emulator. CASE is one of the functions below.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source=tests/support/script.sh
source "$root/tests/support/script.sh"
program=$(realpath "$1")
kind=$2
url=bigtable://p/i
cd "$work"

if [[ $kind == ours ]]; then
  # So that a write past a limit on the size of files fails, and does not end the server.
  trap '' XFSZ
  coproc server { exec "$program" --db served serve --listen 127.0.0.1:0; }
else
  skip_without "$2"
  coproc server { exec "$2" -host 127.0.0.1 -port 0; }
fi
server_id=$!
trap 'kill -KILL "$server_id"; wait "$server_id" 2>/dev/null || true; rm -rf "$work"' EXIT
read -r greeting <&"${server[0]}"
# With this, no client looks for credentials or for Google.
export BIGTABLE_EMULATOR_HOST=127.0.0.1:${greeting##*:}

there() { "$program" --db "$url" "$@"; }
# The program, given the other arguments, fails and says $1.
refuses() {
  ! "$program" "${@:2}" 2>err || fail "widetable ${*:2} succeeded"
  grep -qF -- "$1" err || fail "expected \"$1\", but got: $(<err)"
}

command_line() {
  local flights=("$root/examples/data/flights.csv" --create --family m --time time
    --key '{carrier}#{time:time:desc}#{flight:int}')
  "$program" --db here import flights "${flights[@]}"
  # The service stores no key format and no types, which come last in an export's schema.
  "$program" --db here export flights | sed '1s/,"key_format":.*/}}/' >expected
  # Google's emulator makes every table one in milliseconds.
  [[ $kind == ours ]] || sed -i '1s/}}$/,"granularity":"milliseconds"}}/' expected
  there import imported "${flights[@]}"
  there export imported | cmp - expected
  "$program" --db here copy "$url" --verify 2>err
  [[ $(<err) == *'left out the key format'*'left out the types'* ]] || fail "the copy said: $(<err)"
  there copy back flights --verify
  [[ $(stat -c %a back) == 700 ]] || fail "others can read a copy of the service's table"
  "$program" --db back read flights --format csv |
    cmp - <("$program" --db here read flights --format csv)

  there createtable t f:maxversions=2 sum:never:intsum
  there set t r f:q=v
  there set t r f:q=w --timestamp now
  [[ $(there count t --before now) == 1 ]] || fail "--before now missed a row"
  [[ $(there count flights --since now) == 0 ]] || fail "--since now found old rows"
  there addtocell t r sum:n=2
  [[ $(there increment t r f:n 3) == 3 ]] || fail "wrong increment"
  there deleterow t r
  there droprows flights --prefix 'HA#' --yes
  [[ $(there count flights --prefix 'HA#') == 0 ]] || fail "droprows left rows"
  refuses 'only RowRange::Prefix' --db "$url" droprows flights --start A --yes
  refuses 'GetStatistics' --db "$url" stats
  refuses 'works on a directory' --db "$url" verify
  refuses 'is not bigtable://' --db bigtabel://p/i createtable t

  "$program" --db here createtable fine f
  "$program" --db here set fine r f:q=old --timestamp 1001
  "$program" --db here set fine r f:q=new --timestamp 1002
  if [[ $kind == ours ]]; then
    "$program" --db here copy "$url" fine --verify
    there copy back fine --verify
    cmp <("$program" --db back export fine) <("$program" --db here export fine)
  else
    refuses --merge-versions --db here copy "$url" fine
    "$program" --db here copy "$url" fine --merge-versions --verify
    [[ $(there export fine) == *'"timestamp":1000,"value":"new"}],"schema":'* ]] ||
      fail "wrong merge"
  fi

  # The families go both ways, and the change stream does not stand in the way.
  "$program" --db here createtable typed f:maxversions=2 sum:never:intsum
  "$program" --db here setchangestream typed
  "$program" --db here export typed | there import typed - --create
  there export typed --format csv | "$program" --db back import typed - --create
  diff <("$program" --db here ls typed) <("$program" --db back ls typed)
}

# The server's log cannot grow, so it does not know what became of a write.
unknown_outcome() {
  there createtable t f
  there set t first f:q=v # It sets aside the room for the next write.
  prlimit --pid "$server_id" --fsize=16384
  printf 'id,v\na,%s\n' "$(head -c 30000 /dev/urandom | base64 -w 0)" >in.csv
  refuses 'may have taken effect' --db "$url" import t in.csv --key '{id}'
  if grep -E '(nothing|no line) was written' err; then fail "import claims too much"; fi
}

# It prints what it does on a directory.
telemetry() { "$root/tests/examples/examples_test.sh" "$1" telemetry "$url"; }

"${@:3}"
