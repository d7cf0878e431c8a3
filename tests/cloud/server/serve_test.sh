#!/usr/bin/env bash
# Drives `widetable serve`, alone and with Google's tools. A case skips if its tool is absent.
#
#   serve_test.sh PROGRAM CASE [ARGUMENT...]    CASE is one of the functions below.
#
# Node finds its packages through NODE_PATH. WIDETABLE_PYTHON names the Python to use.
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
export METADATA_SERVER_DETECTION=none NO_GCE_CHECK=true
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
# The command that follows fails, and says $1.
fails_with() {
  if "${@:2}" >/dev/null; then fail "${*:2}: it succeeded"; fi
  grep -qF -- "$1" err || fail "${*:2}: expected \"$1\", but got: $(<err)"
}
# The command that follows prints exactly $1.
prints() {
  local output
  output=$("${@:2}") || fail "${*:2}: $(<err)"
  [[ $output == "$1" ]] || fail "${*:2}: expected \"$1\", but got \"$output\""
}
# Repeats the command until it succeeds.
await() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline)) || fail "this never came true: $*"
    sleep 0.05
  done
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
make_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout key -out certificate 2>/dev/null
}
# The server's metrics, if it was started with --metrics, have a line that matches $1.
has_metric() {
  local url
  url=$(sed -n 's/^Metrics at //p' "$server_log")
  [[ -n $url ]] && curl --silent --fail --noproxy '*' --output metrics "$url" && grep -q "$1" metrics
}
# Follows the table $2 of the database $1 into the file "followed", until stop_server ends it.
start_follower() {
  "$program" --db "$1" changes "$2" --follow --format jsonl >followed 2>follower_err &
  server_pids+=("$!")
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

  make_certificate
  start_widetable "$program" db --tls-certificate certificate --tls-key key --token-file token \
    --drain-time 0 --max-request-bytes 1024 --memory-budget 8MiB
  shows 'Verification: OK' openssl s_client -connect "$address" -alpn h2 -CAfile certificate
  refuses 1 'cannot listen' --db other --listen "$address"
  refuses 1 'open' --db db --listen 127.0.0.1:0
  stop_server TERM || fail "SIGTERM gave status $?: $(<"$server_log")"
  "$program" --db db createtable t
}

token_files() {
  printf '\xef\xbb\xbfa-secret-of-the-right-length-0123456789\r\n' >saved
  echo a-secret-of-the-right-length-0123456789 >clean
  local own other
  for own in saved clean; do
    start_widetable "$program" db --token-file "$own"
    for other in saved clean; do "$program" --db "widetable://$address?token_file=$other" ls; done
    stop_server TERM
  done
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

# The steps of node_client.js and python_client.py, as far as cbt has commands for them.
cbt_before_kill() {
  cbt createtable t families=f,zero:maxversions=0 splits=g,p || fail "$(<err)"
  shows 'zero <never>' cbt ls t
  cbt set t r f:q=now zero:q=first@1000 zero:q=second@2999
  shows '"second" zero:q @ 1970/01/01-00:00:00.001000 "first"' cbt lookup t r columns=zero:
  prints $'g\np' split_keys t

  cbt setgcpolicy t f maxversions=2
  cbt setvaluetype t f stringutf8bytes || fail "$(<err)"
  shows 'f versions() > 2 {"stringType"' cbt ls t
  native setprotection t
  fails_with FailedPrecondition cbt deletetable t
  fails_with FailedPrecondition cbt deletefamily t f

  native createtable micros f
  native set micros r f:q=v --timestamp 1001us
  shows '00:00:00.001001 "v"' cbt read micros

  shows 'i i' cbt listinstances
  shows 'local local READY' cbt listclusters
  shows default cbt listappprofile i
  shows 'appProfiles/batch' cbt getappprofile i batch
  shows now cbt lookup t r app-profile=batch
  fails_with 'exists already' cbt createcluster other zone 1 SSD

  cbt createtable distinct families=f:never:inthll
  local number
  for number in 1 2 2 3; do cbt addtocell distinct r "f:q=$number@0"; done
  fails_with 'cannot have a type' cbt setvaluetype distinct f stringutf8bytes
}
cbt_after_kill() {
  shows 'stringType' cbt ls t
  fails_with FailedPrecondition cbt deletetable t
  native setprotection t --off
  cbt deletetable t
}
cbt_overloaded() { cbt -timeout 3m set t retried f:q=v; }
# It sends no token to an emulator's address.
cbt_without_token() { fails_with Unauthenticated cbt read t; }
split_keys() { native export "$1" | grep -oP '"split_keys":\[.*?\]' | grep -oP '"key":"\K[^"]*'; }
native() { "$program" --db "widetable://$address" "$@" 2>err; }

# Runs the step $1 with the client that `calls` was given.
step() {
  case $driver in
    cbt) TZ=UTC "cbt_$1" ;;
    node) node "$here/node_client.js" "$1" ;;
    python) "${WIDETABLE_PYTHON:-python3}" "$here/python_client.py" "$1" ;;
  esac
}

# A filter is slow on the numbered rows, so a whole scan would take far longer than a client reads.
check_selective_scan() {
  awk 'BEGIN {
    for (i = 0; i < 32768; ++i) value = value (rand() < 0.5 ? "a" : "b")
    print "k,v"
    for (i = 100; i < 500; ++i) print i "," value
    print "match,c"
  }' >rows.csv
  "$program" --db slow import t rows.csv --create --family f --key '{k}' --columns v
  start_widetable "$program" slow
  step selective
  stop_server TERM
}

# A follower of the change stream takes the only call, until the client has been refused.
check_overload() {
  "$program" --db busy createtable t f
  "$program" --db busy setchangestream t
  "$program" --db busy set t first f:q=v
  start_widetable "$program" busy --max-calls 1 --metrics 127.0.0.1:0 --instance p/i
  start_follower "widetable://$address" t
  await grep -q first followed
  step overloaded &
  local writer=$!
  await has_metric 'calls_total{method="MutateRows\?",code="UNAVAILABLE"} [1-9]'
  stop_server TERM || true
  wait "$writer" || fail "the client gave up"
  shows retried "$program" --db busy read t
  stop_server TERM
}

check_tokens() {
  "$program" --db guarded createtable t f hidden
  "$program" --db guarded set t a1 f:q=v hidden:q=v
  "$program" --db guarded set t b1 f:q=v
  echo 'limited read,write t prefix=a family=f' >policy
  if [[ $driver == cbt ]]; then
    start_widetable "$program" guarded --grants-file policy
    step without_token
  else
    make_certificate
    start_widetable "$program" guarded --grants-file policy --tls-certificate certificate --tls-key key
    step with_token
  fi
  stop_server TERM
}

# Schemas, backups, change streams, retries and tokens, with the client $1: cbt, node or python.
calls() {
  driver=$1
  case $driver in
    cbt) type -P cbt >/dev/null || skip "there is no cbt" ;;
    node) need_node_package @google-cloud/bigtable ;;
    python)
      "${WIDETABLE_PYTHON:-python3}" -c 'import google.cloud.bigtable.data' 2>/dev/null ||
        skip "${WIDETABLE_PYTHON:-python3} does not find google-cloud-bigtable"
      ;;
  esac
  start_widetable "$program" db
  step before_kill
  restart_after_kill
  step after_kill
  shows '"typed":3' native lookup distinct r --format jsonl
  stop_server TERM
  # cbt filters by no value, so none of its scans is slow enough for a progress mark.
  [[ $driver == cbt ]] || check_selective_scan
  check_overload
  check_tokens
}

on() { "$program" --db "$@" 2>err; }
# These four work on the database at $url.
secured() { on "$url" "$@"; }
must() { secured "$@" >/dev/null || fail "$*: $(<err)"; }
query() { secured sql "$1" --format csv | tail -n +2 | tr -d '\r'; }
index_is_current() { [[ $(secured listindexes users | grep by-age) == *current* ]]; }

# The command line at a widetable:// address, with everything that protects a server turned on.
native_address() {
  make_certificate
  echo everything >token
  echo reader >reader
  echo 'reader read users prefix=a' >policy
  start_widetable "$program" db --tls-certificate certificate --tls-key key --token-file token \
    --grants-file policy --metrics 127.0.0.1:0
  local url="widetable://$address?ca_file=certificate&token_file=token"

  printf 'name,city,age\nada,London,36\nbob,Paris,41\n' >users.csv
  must import users users.csv --create --family p --key '{name}'
  must setchangestream users
  must set users cy p:city=Rome p:age=7 --timestamp 1001us
  prints $'ada\nbob' query 'SELECT _key FROM users WHERE age > 10'
  must sql "UPDATE users SET city = 'Oslo' WHERE _key = 'ada'"
  must sql "BEGIN; UPDATE users SET age = age + 1 WHERE _key = 'ada';
    UPDATE users SET age = age - 1 WHERE _key = 'bob'; COMMIT"
  must sql 'BEGIN; DELETE FROM users; ROLLBACK'
  prints $'Oslo,37\nParis,40\nRome,7' query 'SELECT city, age FROM users'

  shows Oslo secured changes users
  start_follower "$url" users
  await grep -q Oslo followed
  must set users dee p:city=Lima
  await grep -q Lima followed
  stop_server TERM || true

  must createindex users by-city p:city
  must createindex users by-age p:age --asynchronous
  must set users eve p:city=Lima p:age=99
  prints $'dee\neve' secured queryindex users by-city Lima --keys-only
  prints eve secured queryindex users by-age 99 --keys-only
  await index_is_current
  has_metric '^widetable_index_ready{table="users",index="by-age"} 1' || fail "$(<metrics)"
  has_metric '^widetable_server_calls_total{method="CreateIndex",code="OK"} 2' || fail "$(<metrics)"
  must dropindex users by-city
  fails_with by-city secured queryindex users by-city Lima

  must compact users
  must compact
  shows users secured stats
  shows users secured stats users
  prints "$(on db tablets users)" secured tablets users

  must setprotection users
  fails_with protect secured deletetable users --yes
  must setprotection users --off

  # Neither an export nor a copy may lose the microseconds, the types or the key format.
  prints "$(on db export users)" secured export users
  must copy copied users --verify
  prints "$(secured read users --format jsonl)" on copied read users --format jsonl
  must deletetable users --yes
  on copied copy "$url" users --verify || fail "$(<err)"
  prints "$(on copied export users)" secured export users

  prints ada on "${url/%token/reader}" read users --keys-only
  fails_with 'does not allow' on "${url/%token/reader}" set users ada p:age=1
  fails_with token on "${url%&*}" read users
  fails_with directory secured verify
  fails_with widetable:// on db set users ada p:age=1
  stop_server TERM || fail "SIGTERM gave status $?: $(<"$server_log")"
}

policy_files() {
  # The policy $2 is refused with the words $1, which give away no token.
  bad_policy() {
    printf '%b' "$2" >policy
    refuses 2 "$1" --db db --listen 127.0.0.1:0 --grants-file policy
    if grep -q s3cret err; then fail "the message has the token: $(<err)"; fi
  }
  bad_policy 'grants nothing' ''
  bad_policy 'grants nothing' '# s3cret read *\n'
  bad_policy 'line 2: it needs a token, rights and a table' '\ns3cret read\n'
  bad_policy 'line 1: the rights are' 'read s3cret t\n'
  bad_policy 'line 1: the rights are' 's3cret read, write t\n'
  bad_policy 'line 1: word 4' 's3cret read t prefix=\n'
  bad_policy 'line 1: word 4' 's3cret read t prefixes=a\n'
  bad_policy 'line 1: word 4' 's3cret read t prefix = a\n'
  bad_policy 'line 1: a comment needs a line of its own' 's3cret read t # prefix=a\n'
  bad_policy 'line 2' 's3cret read t\n  prefix=a\n'
  bad_policy 'line 2: a grant for table "prefix=a"' '\r\ns3cret read prefix=a\r\n'
  bad_policy 'not a family name' 's3cret read t family=f,g\n'
  bad_policy 'line 1: a grant for table "t": administering' 's3cret administer t prefix=a\n'
  bad_policy 'another grant' 's3cret read *\ns3cret read t prefix=a\n'
  [[ ! -e db ]] || fail "a refused command created the database"

  "$program" --db db createtable t f
  local key
  for key in 'a 1' a2 b; do "$program" --db db set t "$key" f:q=v; done
  echo s3cret >token
  local end
  for end in '\n' '\r\n' '\r'; do
    printf '%b' "\xef\xbb\xbf# A comment$end$end s3cret\tread  t prefix=a\\\\x20 $end" >policy
    start_widetable "$program" db --grants-file policy
    prints 'a 1' "$program" --db "widetable://$address?token_file=token" read t --keys-only
    fails_with token native read t
    stop_server TERM
  done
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
