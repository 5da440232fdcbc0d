# Starting the cluster's programs, and waiting for them.

declare -A services

# service NAME COMMAND...: runs COMMAND in the background, with its output in logs/NAME.log.
service() {
  "${@:2}" >"logs/$1.log" 2>&1 &
  services[$1]=$!
}

fail_if_one_ended() {
  for name in "${!services[@]}"; do
    if ! kill -0 "${services[$name]}" 2>/dev/null; then
      printf '%s stopped. %s ends with:\n%s\n' "$name" "$PWD/logs/$name.log" "$(tail -n 15 "logs/$name.log")" >&2
      exit 1
    fi
  done
}

# await WHAT COMMAND...: repeats COMMAND until it succeeds.
await() {
  local deadline=$((SECONDS + 150)) output
  until output=$("${@:2}" 2>&1); do
    fail_if_one_ended
    if ((SECONDS > deadline)); then
      echo "gave up waiting for $1: $output" >&2
      exit 1
    fi
    sleep 0.3
  done
}

run_until_one_ends() {
  wait -n || true
  fail_if_one_ended
}
