# The set-ups of .ci/run: what each check needs beyond Python, and how they run side by side.
#
# The caller sets $scratch (a temporary folder), $cache (a folder that lasts) and $shared (the real transcripts, or empty).

CLIENTS=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @earendil-works/pi-coding-agent@1.11.0)

declare -A running=()
touch "$scratch/left-out" "$scratch/variables"

# start FUNCTION: runs it in the background, in a process group of its own, and keeps its output for later.
start() {
  set -m
  ("$1"; echo "$1 was done after $SECONDS s") </dev/null >"$scratch/$1.log" 2>&1 &
  running[$1]=$!
  set +m
}

# finish FUNCTION: waits for it, prints its output, and takes over the variables that it provided. Fails if it failed.
finish() {
  local code=0 variable
  wait "${running[$1]}" || code=$?
  unset "running[$1]"
  cat "$scratch/$1.log"
  while IFS= read -r variable; do export "${variable?}"; done <"$scratch/variables"
  return "$code"
}

stop_background_jobs() {
  local group
  for group in "${running[@]}"; do kill -- "-$group" 2>/dev/null || true; done
  wait
}

# provide NAME=VALUE: sets a variable here and, once this set-up is finished, for the tests.
provide() {
  export "${1?}"
  echo "$1" >>"$scratch/variables"
}

# leave_out CHECK REASON
leave_out() {
  if [[ -n $shared ]]; then
    echo "With real transcripts no check may be left out, but $1 cannot run: $2." >&2
    exit 1
  fi
  echo "$1: $2" >>"$scratch/left-out"
}

has() { command -v "$1" >/dev/null; }
in_empty_home() { HOME=$scratch/home CLAUDE_CONFIG_DIR=$scratch/home/.claude "$@"; }

# install_debian_packages ARGUMENT...: only a full run as root changes the system. Callers take turns, as apt requires.
install_debian_packages() {
  [[ -n $shared && $EUID == 0 ]] && has apt-get || return 0
  (
    flock 9
    [[ -e $scratch/apt-updated ]] || { apt-get update -qq && touch "$scratch/apt-updated"; }
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
  ) 9>"$scratch/apt-lock"
}

set_up_transcripts() {
  if [[ -n $shared ]]; then
    provide "INSPECTOR_SHARED=$shared"
    provide INSPECTOR_TEST_NO_SKIPS=1
  else
    leave_out "the tests on real transcripts" "INSPECTOR_SHARED is not set, and there is no ../shared/corpus"
  fi
}

# pi needs the newest Node of the three.
has_recent_node() {
  has npm && has node && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number)
    process.exit(major > 22 || (major == 22 && minor >= 19) ? 0 : 1)'
}

install_node() {
  has micromamba || return
  if [[ ! -x $cache/node/bin/node ]]; then
    micromamba create --quiet --yes --prefix "$cache/node" --override-channels -c conda-forge nodejs=24 || return
  fi
  provide "PATH=$cache/node/bin:$PATH"
}

# The packages' own install scripts get an empty home, while npm keeps the user's settings and cache.
install_clients() {
  local settings npm_cache
  settings=$(npm config get userconfig)
  npm_cache=$(npm config get cache)
  in_empty_home npm install --userconfig "$settings" --cache "$npm_cache" --loglevel error --no-audit --no-fund \
    --save-exact --prefix "$cache/clients" "${CLIENTS[@]}"
}

set_up_clients() {
  local check="the tests in the real Claude Code, Codex and pi"
  if ! python3 -c 'import sys, tests.support.sandbox as s; sys.exit(not s.has_network_namespaces())'; then
    leave_out "$check" "this user cannot make a network namespace to run them in"
  elif ! has_recent_node && ! install_node; then
    leave_out "$check" "there is no Node 22.19 or later, and micromamba is missing or could not install one"
  elif ! install_clients; then
    leave_out "$check" "npm could not install them"
  else
    provide "INSPECTOR_TEST_NODE_MODULES=$cache/clients/node_modules"
  fi
}

set_up_browser() {
  local check="the test of exports in a real browser"
  has chromium || install_debian_packages chromium
  if ! has chromium; then
    leave_out "$check" "there is no chromium on the PATH"
  elif ! .venv/bin/python -c 'import sys, tests.support.browser as b; sys.exit(not b.chromium_starts())'; then
    leave_out "$check" "chromium does not start for this user"
  fi
}

set_up_model() {
  local check="the tests of search by meaning"
  if ! .venv/bin/pip install -q -e '.[semantic]'; then
    leave_out "$check" "pip could not install the extra 'semantic'"
  elif ! INSPECTOR_MODEL_DIR=$cache/models in_empty_home .venv/bin/inspector memory fetch-model; then
    leave_out "$check" "the model could not be fetched"
  else
    provide "INSPECTOR_TEST_MODEL_DIR=$cache/models"
  fi
}

has_wine() { has wine && has x86_64-w64-mingw32-ld; }

test_under_wine() {
  local check="the tests with a Windows Python under Wine"
  if [[ $(uname -m) != x86_64 ]]; then # Nothing that could be installed would help, so this never fails the run.
    echo "$check: they need an x86-64 processor" >>"$scratch/left-out"
    return
  fi
  has_wine || install_debian_packages --no-install-recommends wine wine64 binutils-mingw-w64-x86-64
  if ! has_wine; then
    leave_out "$check" "wine or the mingw-w64 binutils are not on the PATH"
  elif ! has micromamba; then
    leave_out "$check" "there is no micromamba to install that Python with"
  elif ! .ci/wine set-up "$scratch/wine"; then
    leave_out "$check" "that Python could not be set up"
  else
    # Under Wine, importing the API's SDK takes as long as all the other tests together.
    .ci/wine test "$scratch/wine" -k 'test_windows and not test_the_api_writes_a_summary'
  fi
}
