#!/usr/bin/env bash
# Loads the extension into the sqlite3 shell.
#
#   extension_test.sh PROGRAM EXTENSION
set -euo pipefail
# shellcheck source=tests/support/script.sh
source "$(dirname "$0")/../../support/script.sh"
program=$(realpath "$1") extension=$(realpath "$2")
cd "$work"
command -v sqlite3 >/dev/null || { echo "There is no sqlite3." && exit 77; }

shell() { sqlite3 -bail :memory: ".load $extension" "$@"; }

"$program" --db db createtable t f --key '{id:int}'
"$program" --db db settype t f:n int64
shell "SELECT widetable_open('db', 'write')" 'INSERT INTO t (id, n) VALUES (1, 10), (2, 20)' \
  'BEGIN' 'DELETE FROM t' 'ROLLBACK' 'UPDATE t SET n = n + 1 WHERE id = 2' >/dev/null
answer=$(shell "SELECT widetable_open('db')" 'CREATE TABLE names (id, name)' \
  "INSERT INTO names VALUES (2, 'two')" 'SELECT name, n FROM names JOIN t USING (id)')
[[ $answer == $'ok\ntwo|21' ]] || fail "wrong answer: $answer"
! shell "SELECT widetable_open('db')" 'DELETE FROM t' >/dev/null 2>err || fail "it wrote a read-only database"
grep -q read-only err || fail "wrong error: $(<err)"
