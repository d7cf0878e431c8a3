#!/usr/bin/env bash
# Runs the shell and SQL snippets of docs/, each page's in a directory of its own. A function below
# that is named after a snippet first sets up what that one takes for granted. All addresses are
# replaced with those of servers that this test starts on 127.0.0.1.
#
# A snippet that builds, installs or measures would take minutes, and the tests of tests/package do
# the same things. Such a one is parsed, and the files and settings that it names must exist.
#
#   shell_test.sh PROGRAM
set -euo pipefail
# shellcheck source=tests/docs/snippets.sh
source "$(dirname "$0")/snippets.sh"
# shellcheck source=tests/support/servers.sh
source "$root/tests/support/servers.sh"
trap 'stop_servers; rm -rf "$work"' EXIT
program=$(realpath "$1")
exec </dev/null
shopt -s expand_aliases
read -r first second secure < <(free_ports 3)
export BIGTABLE_EMULATOR_HOST=127.0.0.1:$first

# It returns once a server is listening, where a person would wait before typing on.
widetable() {
  if [[ " $* " == *" serve "* ]]; then start_server "$program" "$@"; else "$program" "$@"; fi
}
# Without this option, cbt would look for the machine's credentials.
cbt() {
  [[ " $* " == *" -creds /dev/null "* ]] || fail "cbt $* lacks -creds /dev/null"
  command cbt "$@"
}
import_flights() {
  widetable "$@" import flights nycflights13.csv --create --family m --time time \
    --key '{carrier}#{time:time:desc}#{flight:int}'
}
make_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out chain.pem
  cp chain.pem ca.pem
}

access_1() { make_certificate; }
command_line_2() {
  import_flights --db served
  widetable --db served serve --listen "127.0.0.1:$first"
}
command_line_4() { rm -r demo2; }
command_line_6() { widetable createtable users p; }
command_line_7() { cp nycflights13.csv more.csv; }
replication_2() {
  until widetable --db "widetable://127.0.0.1:$second" clusters |& grep 'is active'; do sleep 0.1; done
}
replication_3() {
  stop_servers
  rm -r a
  widetable --db a createtable orders f
  widetable --db a setchangestream orders
  mkdir backups
  widetable --db a backup backups/monday
  widetable --db a set orders order-17 f:state=paid
}
row_keys_2() { import_flights; }
server_2() {
  type -P cbt || {
    widetable --db demo serve --listen "127.0.0.1:$first"
    widetable --db "widetable://127.0.0.1:$first" createtable users profile
    widetable --db "widetable://127.0.0.1:$first" set users ada profile:city=London
  }
  make_certificate
  openssl rand -hex 32 >token
  widetable --db other serve --listen "127.0.0.1:$secure" --tls-certificate chain.pem \
    --tls-key key.pem --token-file token
}

is_only_parsed() {
  grep -qE '^(for |(cmake|ctest|c\+\+|sudo|pip|npm|micromamba|duckdb) |(\.ci|bench|tests)/)' "$1" ||
    { grep -q '^cbt ' "$1" && ! type -P cbt >/dev/null; }
}

parse() {
  local name
  bash -n "$1"
  while read -r name; do
    [[ -e $root/$name ]] || fail "$1 names $name, which does not exist"
  done < <(grep -oP '(?<![\w/])(\./)?\K(\.ci|bench|src|tests)/[\w/.]+' "$1")
  while read -r name; do
    grep -rqw "$name" "$root"/{CMakeLists.txt,src,tests} || fail "$1 names the unknown $name"
  done < <(grep -oE 'WIDETABLE_[A-Z_]+' "$1")
}

run() {
  local given
  given=$(basename "$1" .sh)
  [[ $(type -t "$given") != function ]] || "$given"
  sed -i -E -e "s/(0\.0\.0\.0|db\.example\.com):8086/127.0.0.1:$secure/" \
    -e "s/:8086/:$first/g; s/:8087/:$second/g; s/ &$//" \
    -e "s/--until [^ ]+/--until $(date --utc +%FT%T.%6NZ)/" "$1"
  # shellcheck disable=SC1090 # It comes from a page.
  source "$1"
}

for page in "$root"/docs/*.md "$root/bench/README.md"; do
  mkdir "$work/$(name_of "$page")"
  cd "$work/$(name_of "$page")"
  ln -s "$root/examples" examples
  ln -s examples/data/flights.csv nycflights13.csv
  export WIDETABLE_DB=demo
  mapfile -t files < <(snippets_of "$page" sh)
  for file in "${files[@]}"; do
    echo "=== $(basename "$file")"
    # tests/package/readme_test.sh runs the tutorial.
    if [[ $page == */getting-started.md ]] || is_only_parsed "$file"; then parse "$file"; else run "$file"; fi
  done
  for file in $(snippets_of "$page" sql); do
    widetable createtable sensors f
    widetable sql "$(<"$file")"
  done
  stop_servers
done
