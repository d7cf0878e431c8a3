#!/usr/bin/env bash
# Drives the widetable program through its commands and their errors.
#
#   cli_test.sh PROGRAM CASE [FILE]    CASE is one of the functions below.
set -euo pipefail
sample=$(cd "$(dirname "$0")/../../.." && pwd)/examples/data/flights.csv
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../../support/script.sh"
program=$(realpath "$1")
cd "$work"
exec </dev/null
export WIDETABLE_DB=db
# Some cases preload a library, and AddressSanitizer would insist on being the first.
export ASAN_OPTIONS=verify_asan_link_order=0
flight_options=(--create --family m --time time --key '{carrier}#{time:time:desc}#{flight:int}')

# Runs the program, which must exit with the status $1, into the files out and err.
exits() {
  local status=0
  "$program" "${@:2}" >out 2>err || status=$?
  ((status == $1)) || fail "widetable ${*:2}: status $status, not $1: $(<err)"
}
ok() { exits 0 "$@"; }
says() { grep -qF -- "$1" err || fail "expected \"$1\" on stderr, but got: $(<err)"; }
# It succeeds, and its standard output is $1.
prints() {
  ok "${@:2}"
  [[ $(<out) == "$1" ]] || fail "widetable ${*:2}: expected"$'\n'"$1"$'\n'"but got"$'\n'"$(<out)"
}
# It exits with the status $1, says $2, and prints no data.
refuses() {
  exits "$1" "${@:3}"
  says "$2"
  [[ ! -s out ]] || fail "widetable ${*:3} printed: $(<out)"
}
lines() { printf '%s\n' "$@"; }

# A line of the table format, with one space between its columns and without the heading.
prints_cells() {
  ok "${@:2}"
  [[ $(tail -n +2 out | tr -s ' ') == "$1" ]] || fail "widetable ${*:2}: expected"$'\n'"$1"$'\n'"but got"$'\n'"$(<out)"
}

types() {
  local fields='name=a\x20b at=2013-01-02T03:00:00Z' at=1970-01-01T00:00:00.000005Z key
  ok createtable t f --key '{name}#{at:time:desc}'
  ok setchangestream t
  ok settype t f:n int64
  ok settype t f:x double
  ok settype t f:t time
  ok settype t f:v floats
  ok set t "$fields" f:n=-7 f:x=0.1 f:t=2013-12-31 'f:v=[0.25, -1]' --timestamp 5
  ok read t --keys-only
  key=$(<out)
  prints_cells "$(lines "$key $fields f:n $at -7" "$key $fields f:t $at 2013-12-31T00:00:00Z" \
    "$key $fields f:v $at [0.25,-1]" "$key $fields f:x $at 0.1")" lookup t "$key"
  prints_cells "$key $fields f:x $at 0.1" read t --where 'name=a b' --columns f:x
  ok lookup t "$fields" --columns f:n --format jsonl
  [[ $(<out) == *'"fields":{"name":"a b","at":"2013-01-02T03:00:00Z"},'*'"value_base64":"//////////k=","typed":-7}]}' ]] ||
    fail "wrong JSON: $(<out)"
  ok changes t --where 'name=a b' --format jsonl
  grep -qF '"typed":[0.25,-1]' out || fail "the stream shows no typed value: $(<out)"
  grep -qF '"kind":"set_type","family":"f","qualifier":"n","value_type":"int64"' out || fail "$(<out)"

  refuses 2 'has the type int64, and "1.5" is not' set t "$fields" f:n=1.5
  refuses 2 'is not a list of floats' set t "$fields" f:v=1
  refuses 2 'has no value' lookup t name=a
  refuses 2 'another field' lookup t 'name=a when=1'
  prints 3 increment t "$fields" f:n 10
  prints 1 count t --since 1h
  prints 0 count t --before 1h --since 30d

  ok createindex t by-n f:n
  ok set t other f:n=-1 f:digits=12345678 f:word=w
  prints "$key" queryindex t by-n 3 --keys-only
  prints "$key" queryindex t by-n --start 0 --keys-only
  refuses 2 'not negative' queryindex t by-n --end 5
  refuses 1 'have the type number' settype t f:digits int64
  refuses 1 '--noted' settype t f:word double
  ok settype t f:word double --noted
  ok lookup t other --columns f:word
  grep -qF '(not of the type double)' out || fail "a misfit is not marked: $(<out)"

  ok export t
  mv out t.jsonl
  ok import u t.jsonl --create
  ok export u
  cmp out t.jsonl || fail "an export lost its types"
  ok createtable untyped f
  ok import untyped t.jsonl --create
  says "does not get the export's types"
  lines name,at,n,zip,share z,2013-01-01,12345678,02134,0.5 y,2013-01-01,,10001, >in.csv
  ok import t in.csv --key '{name}#{at:time:desc}' --columns n
  prints 12345679 increment t 'name=z at=2013-01-01' f:n
  lines name,at,n z,2013-01-01,many >bad.csv
  refuses 1 '"n" has the type int64' import t bad.csv --key '{name}#{at:time:desc}'
  ok import v in.csv --create --family m --key '{name}' --columns zip,share
  prints "$(lines column,type,kind m:share,number,noted m:zip,text,noted)" ls v --types --format csv
  prints 1 count v --where name=z

  ok settype t f:n,f:x,f:t,f:v none
  prints "$(lines column,type,kind f:word,double,noted)" ls t --types --format csv
  ok setkeyformat t --off
  refuses 2 'no key format' count t --where name=a
}

sql() {
  ok import flights "$sample" "${flight_options[@]}"
  local count
  ok count flights --where carrier=UA
  count=$(<out)
  prints "$(lines carrier,n "UA,$count")" sql --format csv --param UA \
    'SELECT carrier, count(*) n FROM flights WHERE carrier = ? GROUP BY 1'
  prints "$(lines t integer)" sql --format csv 'SELECT typeof(max(dep_delay)) t FROM flights'
  prints 'flights: reads the keys with a given carrier' sql --explain "SELECT * FROM flights WHERE carrier = 'UA'"
  prints '{"a\"b":null,"c":1.5,"d_base64":"/w=="}' sql --format jsonl "SELECT NULL 'a\"b', 1.5 c, x'ff' d"
  prints "$(lines a "'=1")" sql --format csv "SELECT '=1' a"
  prints "$(lines a '\x1b')" sql 'SELECT char(27) a'
  refuses 2 'no such table: nope' sql 'SELECT * FROM nope'
  refuses 1 'no COMMIT' sql 'BEGIN; DELETE FROM flights'
  ok sql - <<<"DELETE FROM flights WHERE carrier = 'UA';"
  says 'the last statement changed'
  prints 0 count flights --where carrier=UA
}

usage() {
  local command
  for command in createtable createfamily setgcpolicy deletefamily deletetable ls set increment \
    addtocell deleterow droprows lookup read count import export stats tablets compact verify \
    backup restore salvage copy setchangestream changes createindex queryindex listindexes \
    catchupindex dropindex resetclock settype setkeyformat; do
    ok --help
    grep -q "^  $command " out || fail "the help lacks $command"
    ok help "$command"
    grep -q "^  widetable --db demo $command" out || fail "$command has no example"
    refuses 2 "widetable $command --help" "$command" --no-such-option
  done
  refuses 2 'a command is required'
  refuses 2 '"frob" is not a command' frob
  refuses 2 'TABLE is required' count
  WIDETABLE_DB='' refuses 2 WIDETABLE_DB ls
  refuses 1 'no database in' --db other ls
  refuses 1 'no database in' set t k f:q=v --db other
  [[ ! -e other ]] || fail "a command created the database that it did not find"
}

# Runs the program with the system clock shifted by $1, as faketime writes it. It must succeed.
shifted() {
  DONT_FAKE_MONOTONIC=1 faketime -f "$1" "$program" "${@:2}" >out 2>err ||
    fail "widetable ${*:2}, with the clock at $1: $(<err)"
}

wrong_clock() {
  ok createtable t families=f:maxage=30d
  ok set t old f:q=kept
  shifted +365d set t key f:q=wrong
  says 'warning: the system clock has leapt'
  shifted +365d compact
  prints 2 count t
  ok set t key f:q=later
  ok lookup t key --format csv
  [[ $(sed -n 2p out) == *later* ]] || fail "the newest write is not the one read: $(<out)"
  refuses 1 'widetable resetclock' set t key f:q=hidden --timestamp "$(date +%s%6N)us"
  ok stats
  says "behind the database's time"

  ok resetclock
  says 'moved 2 cells'
  sleep 1
  ok set t key f:q=newest --timestamp "$(date +%s%6N)us"
  ok lookup t key --format csv
  [[ $(grep -oE 'newest|later|wrong' out | xargs) == 'newest later wrong' ]] || fail "out of order: $(<out)"
  prints 2 count t
  ok resetclock
  says 'nothing was changed'

  # A clock that stays where it has leapt to is believed.
  shifted +365d compact
  shifted +366d compact
  ! compgen -G 'db/*.rows' >/dev/null || fail "expired cells are still on disk"
}

schemas() {
  ok createtable t families=a,b:maxversions=2
  ok createtable read
  refuses 1 exists createtable t
  refuses 2 'not a table name' createtable 'a b'
  prints "$(lines read t)" ls
  ok createfamily t c:never:intsum --locality-group hot --compression none
  refuses 1 exists createfamily t c
  refuses 2 intsum createfamily t d:never:hll
  refuses 2 'kept for indexes' createtable _index.t.i
  ok createfamily read d:never:bytes
  prints '{"family":"d","gc_policy":"never","type":"bytes","compression":"zstd","locality_group":""}' \
    ls read --format jsonl
  prints '{"setting":"granularity","value":"microseconds"}' ls read --settings --format jsonl
  refuses 2 'needs a TABLE' ls --settings
  ok --db coarse createtable t --milliseconds --tablet-bytes 5000
  prints "$(lines setting,value granularity,milliseconds tablet_bytes,5000)" \
    --db coarse ls t --settings --format csv
  ok setgcpolicy t a maxage=48h or '(maxage=90m && maxversions=1)'
  prints "$(lines family,gc_policy,type,compression,locality_group \
    'a,maxage=2d or (maxage=90m and maxversions=1),bytes,zstd,' b,maxversions=2,bytes,zstd, \
    c,never,intsum,none,hot)" ls t --format csv
  refuses 2 parentheses setgcpolicy t a maxage=1d or maxage=2d and maxversions=1
  refuses 2 'not an age' setgcpolicy t a maxage=30
  refuses 1 'no family "z"' setgcpolicy t z never

  ok set t k b:q=old --timestamp 2013-01-01
  ok setgcpolicy t b maxversions=1
  refuses 1 'collect 1 of the 1 cell' setgcpolicy t b maxage=1d
  refuses 1 --yes deletefamily t b
  refuses 1 --yes deletetable t
  prints 1 count t
  ok setgcpolicy t b maxage=1d --yes
  prints 0 count t
  ok deletefamily t b --yes
  refuses 1 'no family "b"' deletefamily t b
  ok deletetable t --yes
  refuses 1 'no table "t"' deletetable t
  prints '{"table":"read"}' ls --format jsonl
}

writes() {
  ok createtable t f sum:never:intsum
  refuses 2 FAMILY:QUALIFIER=VALUE set t k f=v
  refuses 1 'no family "g"' set t k f:a=1 g:b=2
  refuses 1 'no row "k"' lookup t k
  prints 1 increment t k f:n
  prints -4 increment t k f:n -5
  refuses 2 integer increment t k f:n x
  ok set t k f:text=hello
  refuses 1 8 increment t k f:text
  ok addtocell t k sum:n=2 sum:n=40
  ok lookup t k --columns sum
  grep -q 'Z  42$' out || fail "the sum is not 42: $(<out)"
  ok deleterow t k --columns sum,f:n
  refuses 1 'no row "k" with such cells' lookup t k --columns sum,f:n
  ok deleterow t k
  refuses 1 'no row "k"' deleterow t k

  local key
  for key in a1 a2 b1 read; do ok set t "$key" f:q=v; done
  refuses 2 --all droprows t --yes
  refuses 2 --all droprows t --prefix '' --yes
  refuses 1 'delete 2 rows' droprows t --prefix a
  ok droprows t --prefix a --yes
  prints "$(lines b1 read)" read t --keys-only
  ok droprows t --all --yes
  prints 0 count t
}

reads() {
  ok createtable t f g
  ok set t a f:x=1 g:y=東京 --timestamp 0
  ok set t a f:x=2 --timestamp 1970-01-02
  ok set t '\x2d\xff' 'f:\x3d==1+\x1b[2J' --timestamp 5
  ok set t 東京 f:x=3 --timestamp 0
  prints "$(lines \
    'KEY       COLUMN  TIMESTAMP                    VALUE' \
    '\x2d\xff  f:\x3d  1970-01-01T00:00:00.000005Z  =1+\x1b[2J' \
    'a         f:x     1970-01-02T00:00:00Z         2' \
    'a         f:x     1970-01-01T00:00:00Z         1' \
    'a         g:y     1970-01-01T00:00:00Z         東京' \
    '東京      f:x     1970-01-01T00:00:00Z         3')" read t
  prints '{"key_base64":"Lf8=","cells":[{"family":"f","qualifier":"=","timestamp":5,"value":"=1+\u001b[2J"}]}' \
    lookup t '\x2d\xff' --columns 'f:\x3d' --format jsonl
  prints "$(lines key,family,qualifier,timestamp,value \
    "'-\\xff,f,'=,1970-01-01T00:00:00.000005Z,'=1+\\x1b[2J")" read t --limit 1 --format csv
  prints "$(lines key,family,qualifier,timestamp,value a,f,x,1970-01-01T00:00:00Z,1)" \
    lookup t a --columns f,f:x --before 1970-01-02 --format csv
  prints "$(lines 東京 a)" read t --reversed --start a --keys-only
  prints 0 count t --versions 1 --value-regex 1
  prints 0 count t --prefix a --end a
  prints 1 count t --regex a --since 1970-01-02 --stats
  says 'rows: '
  prints 1 count t --value-regex 3 --stats
  says 'rows: 3 seen, 1 returned'
  refuses 2 'before --end' read t --start b --end a
  refuses 2 '(' read t --regex '('
  refuses 2 'table, csv, jsonl' read t --format xml
  refuses 2 'less than 0' read t --limit -1
  refuses 1 'no family "z"' read t --columns z:q
  refuses 1 'no table "u"' export u
  if "$program" read t >/dev/full 2>err; then fail "a full disk passed for success"; fi
  says 'standard output'

  local format
  ok export t
  mv out original
  for format in jsonl csv; do
    "$program" export t --format $format | ok --db copy import $format - --create
    prints "$(<original)" --db copy export $format
  done
}

times_of_cells() {
  ok createtable t f aged:maxage=1d:intsum last:maxversions=1:intsum --milliseconds
  ok set t old f:q=v --timestamp 2013-01-01
  ok set t new f:q=v --timestamp now
  prints 2 count t --before now
  ok set t future f:q=v --timestamp 2999-01-01
  prints future read t --since now --keys-only
  refuses 2 millisecond set t k f:q=v --timestamp 1
  local number
  for number in 20131231 1388500200 1388500200000; do
    refuses 2 "write ${number}us" count t --before $number
    refuses 2 "write ${number}us" set t k f:q=v --timestamp $number
  done
  prints 3 count t --since 20130000us
  prints 3 count t --since 2000
  says 'note: 2000 is read as microseconds since 1970'
  prints 2 count t --since 1388500200000000
  [[ ! -s err ]] || fail "a plain time got a note: $(<err)"

  refuses 2 'give --timestamp' addtocell t k aged:n=1
  ok addtocell t k aged:n=1 --timestamp now
  ok addtocell t k last:n=1
  ok addtocell t k last:n=1 --timestamp now
  refuses 2 'give --timestamp' addtocell t k last:n=1
  refuses 1 'no family "z"' addtocell t k z:n=1
}

distinct_counts() {
  local at=1970-01-01T00:00:00Z
  ok createtable t u:never:inthll
  ok ls t
  grep -q inthll out || fail "ls does not name the type: $(<out)"
  ok setchangestream t
  ok addtocell t k u:n=70 u:n=80 u:n=70
  ok addtocell t k u:n=90
  prints_cells "k u:n $at 3" lookup t k
  ok lookup t k --format jsonl
  [[ $(<out) == *'"value_base64":"CHAQ'*'"typed":3}]}' ]] || fail "wrong JSON: $(<out)"
  refuses 2 'distinct count' settype t u:n int64
  refuses 2 'distinct count' createindex t by-n u:n

  ok export t
  mv out file
  ok import other file --create
  prints_cells "k u:n $at 3" lookup other k
  ok import t file
  ok changes t
  grep -q 'add_to_cell .* 90 ' out || fail "the stream lacks the input: $(<out)"
  grep -q 'merge_to_cell .* 3 ' out || fail "the stream lacks the estimate: $(<out)"
}

salted_keys() {
  local key=(--key '{salt(8,id)}#{shop}#{time:time}#{id:int}') command
  { echo shop,time,id && printf '%s\n' s{1,2},2013-01-01,{1..80}; } >in.csv
  ok import t in.csv "${key[@]}" --create --family f
  ok setchangestream t
  # The id chooses a bucket, which holds other ids too.
  for command in read count export changes; do
    refuses 2 '"id" is not a leading' "$command" t "${key[@]}" --where shop=s1 --where id=5
  done
  refuses 2 '"id" is not a leading' droprows t "${key[@]}" --where shop=s1 --where id=5 --yes
  prints 160 count t

  local whole=(--where shop=s1 --where time=2013-01-01 --where id=5)
  ok read t "${key[@]}" "${whole[@]}" --keys-only
  [[ $(<out) == [0-7]'#s1#2013-01-01T00:00:00.000000Z#0000000000000000005' ]] ||
    fail "read chose: $(<out)"
  ok droprows t "${key[@]}" "${whole[@]}" --yes
  prints 79 count t "${key[@]}" --where shop=s1
  ok droprows t "${key[@]}" --where shop=s1 --yes
  prints 80 count t
  prints 80 count t "${key[@]}" --where shop=s2
}

imports() {
  lines id,n a,1 b,2 a,3 c,x d,4 >in.csv
  local options=(--key '{id}#{n:int}' --family f)
  refuses 1 --create import t in.csv "${options[@]}"
  refuses 1 --family import t in.csv --key '{id}' --create
  refuses 1 --key import t in.csv --create
  refuses 1 'no header has the field "ib"' import t in.csv --key '{ib}' --family f --create
  refuses 1 'No such file' import t absent.csv --create
  refuses 1 'Is a directory' import t . --create
  refuses 2 malformed import t in.csv --key '{id'
  refuses 2 'time zone' import t in.csv "${options[@]}" --time-zone Mars
  ok import t in.csv --key '{id}' --family f --create --dry-run
  says '5 lines read, 0 rejected, 1 repeated an earlier key'
  [[ ! -e db ]] || fail "a refused import or a dry run created the database"

  refuses 1 'in.csv: line 5: the key field "n": "x"' import t in.csv "${options[@]}" --create
  says 'up to line 4'
  prints 3 count t
  ok import t - --key '{id}#{n:int}' --skip-bad <in.csv
  says 'skipped: standard input: line 5'
  says '5 lines read, 1 rejected'
  lines $'id\tn' $'a\t1' | ok import t - --key '{id}#{n:int}' --input-format tsv --dry-run
  refuses 2 --format import t in.csv --key '{id}' --format csv
  prints 2 count t --key '{id}#{n:int}' --where id=a
  refuses 2 'for a field of "{id}"' count t --key '{id}' --where x=1

  lines 'id,n,Air Time' a,1,1 | ok import t - --key '{id}#{n:int}' --dry-run
  says '--names lower would make it "air_time"'

  ok createtable old f:maxage=1d
  lines 'Id:At:Some Value' 'a:02/01/2013:x' 'b:03/01/2013' >in.txt
  options=(--key '{id}' --time at --delimiter : --date-order dmy --time-zone +01:00 --ragged)
  ok import old in.txt "${options[@]}"
  says 'collects 5 cells at once'
  ok import new in.txt "${options[@]}" --create --family f --columns some_value
  prints "$(lines key,family,qualifier,timestamp,value a,f,some_value,2013-01-01T23:00:00Z,x)" \
    read new --format csv
}

import_stored_key() {
  lines id,n,at a,1,2024-01-01 >in.csv
  refuses 2 'need --key' import t in.csv --create --family f --time at
  ok import t in.csv --create --family f --key '{id}#{n:int}'
  lines id,n,at b,2,2024-01-01 | ok import t -
  says "built with the table's key format"
  lines '{"id":"c","n":3,"at":"2024-01-01","new":5}' | ok import t - --create --time at
  lines d,4 | ok import t - --header id,n
  lines id,n e,5 | ok import t - --dry-run
  prints 4 count t
  prints 1 count t --where id=c --where n=3
  ok ls t --types --format csv
  grep -qx f:new,number,noted out || fail "a new column was not noted: $(<out)"

  refuses 1 'key format is "{id}#{n:int}", and --key is "{id}"' import t in.csv --key '{id}'
  refuses 1 setkeyformat import t in.csv --key '{id}' --dry-run
  prints 4 count t
  for format in csv jsonl; do
    ok export t --format "$format"
    mv out "t.$format"
    ok import t "t.$format"
    prints "$(<"t.$format")" export t --format "$format"
  done
  ok setkeyformat t --off
  refuses 1 '--key must say' import t in.csv
  ok import t in.csv --key '{id}'
  prints 5 count t
}

import_repeats() {
  local table options=(--key '{id}' --family f --create --columns n)
  { echo id,at,n && printf 'a,2024-01-01,%s\n' {1..5000}; } >in.csv
  ok import ingested in.csv "${options[@]}"
  ok import piped <(cat in.csv) "${options[@]}"
  for table in ingested piped; do
    ok export "$table" --format csv
    [[ $(tail -n +2 out | cut -d, -f5) == "$(seq 5000 -1 1)" ]] || fail "$table lacks versions"
  done

  refuses 1 'line 3 has the key and the time of line 2' import t in.csv "${options[@]}" --time at
  says '4,999 values lost'
  refuses 1 --allow-repeats import t in.csv "${options[@]}" --time at --dry-run
  ok import t in.csv "${options[@]}" --time at --allow-repeats
  says '4,999 values lost'
}

import_options() {
  local options=(--key '{id}' --family f --create --time at --columns 'Cost£')
  printf 'a\t2022-10-30 02:30\t\x801\n' | gzip >in.tsv.gz
  options+=(--header 'id,at,Cost£' --encoding windows-1252 --time-zone Europe/Paris --multiline)
  refuses 1 --clock-change import t in.tsv.gz "${options[@]}"
  ok import t in.tsv.gz "${options[@]}" --clock-change after --allow-1970
  prints "$(lines key,family,qualifier,timestamp,value a,f,Cost£,2022-10-30T01:30:00Z,€1)" \
    read t --format csv
  refuses 2 'no year' import t in.tsv.gz "${options[@]}" --time-format '%d %b'
  refuses 2 'iconv -l' import t in.tsv.gz --key '{id}' --encoding klingon
}

import_limits() {
  ulimit -v $((2 << 20))
  reads() {
    exits "$1" import t <("$3") --key '{id}' --family f --create
    says "$2"
    exits "$1" keylab <("$3") --key '{id}'
    says "$2"
  }
  # shellcheck disable=SC2317,SC2329  # They are called by name.
  {
    many() { head -c "$1" /dev/zero | tr '\0' "$2"; }
    array() { printf '{"id":1,"v":[' && { yes 1, || true; } | head -n 20M | tr -d '\n' && echo '1]}'; }
    header() { printf id && many 100M ,; }
    fields() { echo id,v && many 100M ,; }
    line() { echo id,v && many 1200M x; }
  }
  reads 0 '1 line' array
  reads 1 'line 1 is longer than the limit of 4 MiB' header
  reads 1 'line 2 has more than the limit of 100000 fields' fields
  reads 1 'line 2 is longer than the limit of 256 MiB' line
}

exports() {
  ok createtable t 'aged:maxage=30d or maxversions=2' sum:never:intsum low:never:intmin \
    'splits=m,\xff' --milliseconds --tablet-bytes 5000
  ok createfamily t unused:maxversions=1 --locality-group cold --compression none
  ok setchangestream t --retention 2d
  describe() { "$program" ls "$1" && "$program" ls "$1" --settings && "$program" read "$1"; }
  round_trip() {
    local format
    for format in jsonl csv; do
      "$program" export t --format $format >file
      ok import "$1-$format" file --create --dry-run
      ok import "$1-$format" - --create <file
      diff <(describe t) <(describe "$1-$format") || fail "$format lost some of the $1 table"
    done
  }
  round_trip empty
  says '0 lines read, 0 rejected'
  ok set t a aged:q=v
  ok addtocell t a sum:n=40 low:n=-7
  ok addtocell t b sum:n=1
  round_trip filled
  ok addtocell filled-csv a sum:n=2
  ok lookup filled-csv a --columns sum
  grep -q 'Z  42$' out || fail "the sum did not go on from 40: $(<out)"

  # A program that takes each line for a row still can.
  ok export t
  [[ $(members key | wc -l) == 2 && $(grep -c '^{"key":"[ab]","cells":\[{' out) == 2 ]] ||
    fail "the lines are not the rows: $(<out)"
}

fields_of_plain_keys() {
  ok createtable t f --key '{id}'
  ok set t id=7 f:q=v
  ok set t 'id\x3d8' f:q=v
  ok set t x=9 f:q=v
  prints "$(lines 7 id=8 x=9)" read t --keys-only
}

nulls() {
  ok createtable t f
  ok set t k 'f:n=\x00\x00\x00\x00\x00\x00\x00\x07' --timestamp 5
  ok set t k 'f:n=\xffwidetable:null\xfe\xff' --timestamp 6
  ok lookup t k --format jsonl
  [[ $(<out) == *'"typed":null}'* ]] || fail "wrong JSON: $(<out)"
  ok settype t f:n int64
  ok export t
  mv out exported
  ok import copy exported --create
  prints_cells "$(lines 'k f:n 1970-01-01T00:00:00.000006Z (null)' \
    'k f:n 1970-01-01T00:00:00.000005Z 7')" lookup copy k
}

empty_values() {
  ok createtable t f
  ok set t a f:q=
  ok set t '\x2d-start=' f:q=v
  ok export t
  prints "$(<out)" export t --prefix= --format=jsonl
  prints 2 count t --start= --stats
  says '2 returned'
  prints 2 count --prefix= t
  prints 1 count t --value-regex=
  prints 1 count t --prefix=--start=
  ok lookup t -- --start=
  refuses 2 '--prefix has no value' export t --prefix --stats
  refuses 2 --all droprows t --prefix= --yes
  refuses 2 '--yes takes no value' deletetable t --yes=
  refuses 2 'cannot be empty' --db= ls
  refuses 2 'cannot be empty' copy ''
  prints 2 count t

  # Every option of every command leaves the next word alone.
  local command option commands
  ok --help
  mapfile -t commands < <(sed -nE 's/^  ([a-z]+)  .*/\1/p' out)
  ((${#commands[@]} > 30)) || fail "the help lists only ${commands[*]}"
  for command in "${commands[@]}"; do
    ok "$command" --help
    while read -r option; do
      ok "$command" "$option=" --help
      grep -q '^Example:' out || fail "$command $option= swallowed --help"
    done < <(sed -nE 's/^  (--[a-z-]+) [A-Z].*/\1/p' out)
  done
}

permissions() {
  umask 022
  has_mode() { [[ $(stat -c %a "$2") == "$1" ]] || fail "$2 has the mode $(stat -c %a "$2"), not $1"; }
  ok createtable t f
  ok set t secret f:q=old --timestamp 1
  ok set t secret f:q=new --timestamp 2
  local mode
  for mode in 700 750 755; do
    chmod $mode db
    ok copy parent/$mode/
    has_mode $mode parent/$mode
  done
  chmod go-r db/*
  mkdir empty
  ok copy empty
  has_mode 700 empty

  # The versions would merge, which stops the copy and leaves its checkpoint.
  ok --db coarse createtable t --milliseconds
  refuses 1 --merge-versions copy coarse
  has_mode 600 t.checkpoint
  has_mode 755 coarse

  lines id secret >in.csv
  ok keylab in.csv --key '{id}' --report page.html
  has_mode 644 page.html
  chmod 600 in.csv
  ok keylab in.csv --key '{id}' --report page.html
  has_mode 600 page.html
  lines id secret | ok keylab - --key '{id}' --report piped.html
  has_mode 600 piped.html
}

# A limit on the size of files makes the write to the log fail partway.
# $1 is the library that makes writes to the log fail.
unknown_outcomes() {
  ok createtable t m
  local value failing_log=$1
  value=$(head -c 75000 /dev/urandom | base64 -w 0)
  lines id,v "a,$value" >in.csv
  ok --db source import t in.csv --key '{id}' --family m --create
  in_doubt() {
    LD_PRELOAD=$failing_log exits 1 "$@"
    says 'the outcome is unknown'
    says 'may have taken effect'
    if grep -E '(nothing|no line) was written' err; then fail "$* claims too much: $(<err)"; fi
  }
  # A file is ingested, so only a pipe goes through the log.
  in_doubt import t <(cat in.csv) --key '{id}'
  says 'the table may hold'
  in_doubt set t k "m:q=$value"
  in_doubt --db source copy db
  says 'may hold part of the table'
}

# The value of the member $1 in each line of out.
members() { sed -E "s/.*\"$1\":\"?([^\",]*).*/\1/" out; }

changes() {
  ok createtable t f sum:never:intsum 'splits=m,\x2d'
  refuses 1 'setchangestream turns one on' changes t
  refuses 2 'not an age' setchangestream t --retention 1
  refuses 2 together setchangestream t --off --retention 1d
  ok setchangestream t --retention 48h
  ok setchangestream t
  prints "$(lines 'FAMILY  GC_POLICY  TYPE    COMPRESSION  LOCALITY_GROUP' \
    'f       never      bytes   zstd' 'sum     never      intsum  zstd')" ls t
  prints "$(lines 'SETTING                  VALUE' 'granularity              microseconds' \
    'change_stream_retention  2d' 'split_key                \x2d' 'split_key                m')" \
    ls t --settings
  ok ls t --format jsonl
  [[ $(members family | xargs) == 'f sum' ]] || fail "ls printed more than families: $(<out)"
  ok tablets t --format jsonl
  (($(wc -l <out) == 3)) || fail "the split keys made no tablets: $(<out)"

  ok set t a1 f:q=1 'f:\xff==\x1b' --timestamp 5
  ok addtocell t b sum:n=2 --timestamp 0
  ok deleterow t a1 --columns f:q,sum
  ok deleterow t b
  ok droprows t --prefix a --yes
  ok createfamily t g:maxversions=1
  ok changes t --format jsonl
  local tokens times
  mapfile -t tokens < <(members token)
  mapfile -t times < <(members time)
  [[ $(grep -o '"commit":[0-9]*' out | sort -u | wc -l) == 6 ]] || fail "wrong commits: $(<out)"
  sed -E 's/"time":[0-9]+,"token":"[^"]+","operations"://; s/,"commit":[0-9]+,"ends_commit":true//' out | diff - <(lines \
    '{"key":"a1",[{"kind":"set","family":"f","qualifier":"q","timestamp":5,"value":"1"},{"kind":"set","family":"f","qualifier_base64":"/w==","timestamp":5,"value":"=\u001b"}]}' \
    '{"key":"b",[{"kind":"add_to_cell","family":"sum","qualifier":"n","timestamp":0,"value":"\u0000\u0000\u0000\u0000\u0000\u0000\u0000\u0002"}]}' \
    '{"key":"a1",[{"kind":"delete_column","family":"f","qualifier":"q"},{"kind":"delete_family","family":"sum"}]}' \
    '{"key":"b",[{"kind":"delete_row"}]}' \
    '{"key":null,[{"kind":"drop_rows","start":"a","end":"b"}]}' \
    '{"key":null,[{"kind":"add_family","family":"g","gc_policy":"maxversions=1","type":"bytes","compression":"zstd"}]}') ||
    fail "wrong records"
  chooses() {
    ok changes t --format jsonl "${@:2}"
    [[ $(members key | xargs) == "$1" ]] || fail "changes ${*:2} printed: $(<out)"
  }
  chooses 'b null null' --token "${tokens[2]}"
  chooses 'a1 b' --since "${times[2]}" --limit 2
  says "--token ${tokens[3]}"
  chooses 'b b null' --prefix b
  chooses '' --since now
  ok changes t --limit 1 --format csv
  grep -q '^time,key,kind,family,' out || fail "wrong header: $(<out)"
  grep -qF ",a1,set,f,\\xff,1970-01-01T00:00:00.000005Z,'=\\x1b,${tokens[0]}" out ||
    fail "wrong CSV: $(<out)"
  refuses 2 'not a change token' changes t --token nonsense
  refuses 2 'one range' changes t --prefix a --start b
  refuses 1 'no records from before' changes t --since 2013-01-01 --format csv

  timeout 60 "$program" changes t --token "${tokens[4]}" --follow --limit 2 --format jsonl >followed &
  local follower=$!
  while [[ ! -s followed ]] && kill -0 "$follower"; do sleep 0.05; done
  ok set t later f:q=v
  wait "$follower" || fail "--follow failed"
  grep -q '"key":"later"' followed || fail "--follow missed a write: $(<followed)"

  refuses 1 --yes setchangestream t --off
  ok setchangestream t --off --yes
  refuses 1 'no change stream' changes t
}

indexes() {
  ok import t "$sample" "${flight_options[@]}"
  refuses 2 FAMILY:QUALIFIER createindex t tail m
  refuses 2 'not an index name' createindex t a.b m:tailnum
  refuses 1 'no family "z"' createindex t tail z:q
  refuses 1 'no index "tail"' queryindex t tail N14228
  refuses 2 'cannot be unique' createindex t tail m:tailnum --unique --asynchronous
  refuses 1 'is in the rows' createindex t tail m:tailnum --unique
  ok createindex t serial m:serial --unique
  ok set t first m:serial=1
  refuses 1 'row "first" has that value' set t second m:serial=1
  prints first queryindex t serial 1 --keys-only
  ok createindex t tail m:tailnum --asynchronous
  refuses 1 exists createindex t tail m:dest
  prints "$(lines table,index,family,qualifier,state,lag_seconds,kind \
    t,serial,m,serial,current,0,unique t,tail,m,tailnum,current,0,asynchronous)" \
    listindexes --format csv

  local format
  for format in table csv jsonl; do
    ok read t --columns m:tailnum --value-regex N14228 --format $format
    prints "$(<out)" queryindex t tail N14228 --columns m:tailnum --format $format
  done
  finds() {
    ok queryindex t tail --keys-only "${@:2}"
    (($(wc -l <out) == $1)) || fail "queryindex ${*:2} found $(wc -l <out) rows, not $1"
  }
  finds "$(grep -c ,N14 "$sample")" --prefix N14
  finds "$(grep -c ',N1[45]' "$sample")" --start N14 --end N16
  finds 2 --start N --limit 2 --stats
  says 'rows: 2 seen, 2 returned'
  finds 0 N0
  refuses 2 'one of VALUE' queryindex t tail
  refuses 2 'one of VALUE' queryindex t tail N --prefix N

  ok set t new 'm:tailnum=\x00\x1b' --timestamp 0
  finds 1 '\x00\x1b'
  says 'run catchupindex t tail'
  ok listindexes t
  grep -q behind out || fail "the index is not behind: $(<out)"
  ok catchupindex t
  prints "$(lines 'KEY  FIELDS  COLUMN     TIMESTAMP             VALUE' \
    'new  -       m:tailnum  1970-01-01T00:00:00Z  \x00\x1b')" queryindex t tail '\x00\x1b'
  [[ ! -s err ]] || fail "a current index said: $(<err)"

  ok compact
  says 'compacted its index tail'
  ok stats --format jsonl
  [[ $(members table) == t && $(members index_bytes | tr -d '}') -gt 0 &&
    $(members change_stream_bytes) -gt 0 ]] || fail "wrong statistics: $(<out)"
  ok verify
  says 'of 1 table'
  refuses 1 'no table' count _index.t.tail
  ok copy copied
  says 'left out the index tail'
  says 'left out the change stream'
  prints t --db copied ls

  refuses 1 dropindex setchangestream t --off --yes
  ok dropindex t tail
  ok setchangestream t --off --yes
  refuses 1 'no index' dropindex t tail
  refuses 1 'no index' catchupindex t tail
  ok createindex t other m:none
  ok deletetable t --yes
  prints '' ls
  prints '' listindexes
  refuses 1 'no table' listindexes t
}

at_a_terminal() {
  skip_without /usr/bin/script
  skip_without /dev/ptmx
  on_terminal() { script --quiet --return --command "$(printf '%q ' "$program" "$@")" /dev/null >err; }
  export SHELL=$BASH
  on_terminal import t "$sample" "${flight_options[@]}"
  says '%  4,096 lines'
  if on_terminal deletetable t <<<n; then fail "no was taken for yes"; fi
  says 'Go ahead?'
  prints t ls
  on_terminal deletetable t <<<y
  prints '' ls
}

beside_a_writer() {
  ok createtable t m
  ok createindex t tail m:tailnum --asynchronous
  mkfifo pipe
  "$program" import t - "${flight_options[@]}" <pipe 2>writer.err &
  local writer=$!
  exec 3>pipe
  # This returns only once the writer has taken all but a pipe's worth, and so has written.
  cat "$sample" >&3
  ok count t
  (($(<out) > 0)) || fail "the writer's rows are not seen"
  prints t ls
  ok changes t --limit 1 --format jsonl
  grep -q '^{"key":"9E#' out || fail "the writer's changes are not seen"
  ok queryindex t tail N14228
  says behind
  ok listindexes
  ok read t --limit 1
  ok export t --prefix HA
  ok stats
  ok tablets t
  ok verify
  ok backup copy
  ok import t "$sample" "${flight_options[@]}" --dry-run
  refuses 1 'open' set t k m:q=v
  exec 3>&-
  wait "$writer" || fail "the writer failed: $(<writer.err)"
  prints "$(($(wc -l <"$sample") - 1))" count t
}

copies() {
  ok import flights "$sample" "${flight_options[@]}"
  ok createtable fine f sum:never:intsum
  ok set fine 'a b' f:q=old --timestamp 1001
  ok set fine 'a b' f:q=new --timestamp 1002
  ok addtocell fine z sum:n=5
  ok export flights
  mv out flights.jsonl

  ok copy all --verify --threads 2
  says 'flights: copied 12,575 rows'
  says 'fine: verified 3 cells'
  ok --db all export flights
  cmp out flights.jsonl
  [[ -z $(compgen -G '*.checkpoint*') ]] || fail "a checkpoint was left behind"
  refuses 1 'has rows' copy all flights
  refuses 1 '"absent"' copy nowhere absent
  [[ ! -e nowhere ]] || fail "a copy that was refused made its destination"
  refuses 2 'from 1 to 256' copy nowhere --threads 257
  refuses 1 'cannot write the checkpoint' copy elsewhere --checkpoints absent

  # The second table stops the copy, and the first is not copied again. An old checkpoint is void.
  ok --db coarse createtable fine --milliseconds
  lines 'widetable checkpoint 1' "copy $(pwd -P)/db $(pwd -P)/coarse" end >fine.checkpoint
  refuses 1 '--merge-versions' copy coarse flights fine
  prints 0 --db coarse count fine
  refuses 1 'is not of this copy' copy elsewhere flights
  ok copy ./coarse flights fine --resume --merge-versions --verify
  says 'flights: copied 0 rows'
  says 'merged 1 version'
  prints "$(lines key,family,qualifier,timestamp,value 'a b,f,q,1970-01-01T00:00:00.001Z,new')" \
    --db coarse lookup fine 'a b' --format csv

  lines 'widetable checkpoint 2' end >fine.checkpoint
  refuses 1 'upgrade' copy all fine --resume
  lines 'widetable checkpoint 1' "copy $(pwd -P)/db $(pwd -P)/all" 'rows a\x20b a\x20c' >fine.checkpoint
  refuses 1 'is damaged' copy all fine --resume
  echo end >>fine.checkpoint
  ok --db all deleterow fine 'a b'
  ok --db all addtocell fine z sum:n=1
  refuses 1 'has another value at row "z"' copy all fine --resume --verify
  prints 2 --db all count fine

  # The checkpoint outlives the table, and says nothing of the empty one that takes its place.
  ok --db all droprows fine --all --yes
  ok copy all fine --resume
  says 'fine: copied 2 rows'
}

maintenance() {
  ok createtable t m --tablet-bytes 100000
  ok import t "$sample" "${flight_options[@]}"
  ok compact
  says 'compacted t from'
  refuses 1 'no table "u"' compact u
  refuses 1 'no table "u"' stats u
  refuses 1 'no table "u"' tablets u
  ok tablets t --format jsonl
  grep -q '"start":null' out || fail "no tablet is the first"
  grep -q '^{"disk_bytes":' out || fail "a tablet has no size"
  local tablets rows file
  tablets=$(wc -l <out)
  ok stats t --format jsonl
  grep -q "\"tablets\":$tablets," out || fail "stats and tablets differ"

  ok verify
  says sound
  ok count t
  rows=$(<out)
  ok backup copy
  refuses 1 empty backup copy
  refuses 1 empty restore copy
  ok --db restored restore copy
  says " in $(find restored -name '*.rows' | wc -l) file"
  prints "$rows" --db restored count t
  prints '' salvage whole

  file=$(find restored -type f -printf '%s %p\n' | sort -n | tail -n 1)
  printf damage | dd of="${file#* }" bs=1 seek=$((${file%% *} / 2)) conv=notrunc status=none
  refuses 1 "${file##*/}" --db restored verify
  exits 1 --db restored export t
  says damaged
  refuses 1 damaged --db other restore restored
  exits 1 --db restored salvage rescued --format csv
  grep -q '^t,' out || fail "salvage names no range"
  ok --db rescued verify
}

flights() {
  skip_without "$1"
  gzip --decompress --stdout "$1" >flights.csv
  ok import flights flights.csv "${flight_options[@]}"
  says '336,776 lines read, 0 rejected, 0 repeated'
  says '3,338,133 cells'
  ok set flights note m:text=hello
  prints 342 count flights --prefix 'HA#'
  prints '{"key":"HA#7986-87-68T85:69:99.999999Z#0000000000000000051","fields":{"carrier":"HA","time":"2013-12-31T14:30:00Z","flight":51},"cells":[{"family":"m","qualifier":"dep_delay","timestamp":1388500200000000,"value":"-8","typed":-8},{"family":"m","qualifier":"dest","timestamp":1388500200000000,"value":"HNL"}]}' \
    read flights --prefix 'HA#' --limit 1 --columns m:dest,m:dep_delay --format jsonl
  ok import short flights.csv --create --family m --key '{carrier}#{time:time:desc}'
  says '77,430 repeated an earlier key'
  prints 259346 count short
}

"${@:2}"

