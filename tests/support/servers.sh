# shellcheck shell=bash
# Starts `widetable serve` and Google's emulator on free ports of 127.0.0.1. The script that sources
# this sets $work to a scratch directory, and calls stop_servers when it exits.

server_pids=()

# Prints the path of Google's emulator, or fails.
find_emulator() {
  command -v cbtemulator ||
    dpkg --listfiles google-cloud-cli-bigtable-emulator 2>/dev/null | grep '/cbtemulator$'
}

# Prints $1 ports that are not in use, for servers whose addresses are needed before they start. They
# are below the ports that the system hands out.
free_ports() {
  local count port=$((10000 + RANDOM % 20000)) ports=()
  for ((count = 0; count < $1; ++count)); do
    while ((++port)) && grep -qi ":$(printf %04x "$port") " /proc/net/tcp; do continue; done
    ports+=("$port")
  done
  echo "${ports[*]}"
}

# Runs a server until it prints its address. Sets $address and $server_pid, and $server_log to a file
# with its output.
start_server() {
  server_log=$(mktemp -p "${work:?}")
  "$@" >"$server_log" 2>&1 &
  server_pid=$!
  server_pids+=("$server_pid")
  until address=$(grep -E 'Listening on|running on' "$server_log" | grep -oE '127\.0\.0\.1:[0-9]+'); do
    if ! kill -0 "$server_pid" 2>/dev/null; then
      echo "$1 did not start: $(<"$server_log")" >&2
      return 1
    fi
    sleep 0.02
  done
  export BIGTABLE_EMULATOR_HOST=$address
}

# $1 is the program and $2 the database. Any options follow.
start_widetable() { start_server "$1" --db "$2" serve --listen 127.0.0.1:0 "${@:3}"; }
start_emulator() { start_server "$(find_emulator)" -host 127.0.0.1 -port 0; }

# Sends the signal $1 to the server that was started last, and returns its exit status.
stop_server() {
  local pid=${server_pids[-1]}
  unset 'server_pids[-1]'
  kill "-$1" "$pid"
  wait "$pid" 2>/dev/null
}

stop_servers() {
  while ((${#server_pids[@]} > 0)); do stop_server KILL || true; done
}
