# Goes before the commands of a page, in a copy of the project. It makes the long
# commands short. Where the page shows a command's output, the test sets
# OUTPUT_IS_SHOWN to true, and only the figures in that output may change.
set -o pipefail
unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY
export GOFLAGS=" " # they show in a patch; an empty value would not override go env -w
export GOBIN=$PWD/bin

rm -rf examples/.flakelab # left by somebody who has tried the examples
git init -q && git add -A || exit
git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m start || exit

flakelab() {
  case $* in
    "run "* | "measure "*) laboratory "$@" ;;
    "verify "*) with_flags "--below 50% --budget 1s" "$@" ;;
    "replay --debug "*) without_delve "$@" ;;
    "hunt ./..."*) hunt 1s "$@" ;; # an audit uses all its time
    "hunt ./inbox --run TestDeliver" | "hunt --from inbox/ci.log") once_for_all_pages hunt 3m "$@" ;;
    "hunt "*) hunt 3m "$@" ;; # it ends at its finding, however slow the machine
    "workshop check 1") once_for_all_pages command flakelab "$@" ;;
    *) command flakelab "$@" ;;
  esac
}

# with_flags FLAGS ARG... runs flakelab with more flags, which go before any "--".
with_flags() {
  local flags=$1 before=()
  shift
  while [ $# -gt 0 ] && [ "$1" != -- ]; do
    before+=("$1")
    shift
  done
  command flakelab "${before[@]}" $flags "$@"
}

# A run has one trial in each cell. Unless the page shows its output, it also has
# fewer cells, since each load burns all CPUs for a while.
laboratory() {
  local flags="--trials 1"
  if ! $OUTPUT_IS_SHOWN; then
    [[ $* == *--load* ]] || flags+=" --load idle"
    [[ $* == *--gomaxprocs* ]] || flags+=" --gomaxprocs 1"
    [[ $* != "run --"* ]] || flags+=" order" # in place of all experiments
  fi
  with_flags "$flags" "$@"
}

# hunt BUDGET ARG... leaves only its own recipes, so that a glob finds just one.
hunt() {
  local budget=$1
  shift
  rm -rf .flakelab
  with_flags "--budget $budget" "$@"
}

# Several pages have the same command. The first to come runs it, and the others
# get its output, status and recipes, provided that their Go files are the same.
once_for_all_pages() {
  local saved
  saved=$SHARED_BY_PAGES/$({ echo "$*" && cat ./*/*.go; } | sha256sum | cut -c 1-16)
  (
    flock 9
    [ -d "$saved" ] && exit
    mkdir -p "$saved/.flakelab"
    "$@" >"$saved/stdout" 9>&-
    echo $? >"$saved/status"
    [ ! -d .flakelab ] || cp -r .flakelab "$saved"
  ) 9>"$saved.lock"
  rm -rf .flakelab
  cp -r "$saved/.flakelab" .
  cat "$saved/stdout"
  return "$(cat "$saved/status")"
}

# Delve is not needed to see what flakelab prints before it starts Delve.
without_delve() {
  local folder
  folder=$(mktemp -d -p "$SHARED_BY_PAGES")
  ln -s "$(type -P true)" "$folder/dlv"
  PATH=$folder:$PATH command flakelab "$@"
}

make() {
  case $1 in
    test | toolchains | lint | bench) command make --dry-run "$@" ;; # these would run this test, or for an hour
    *) command make "$@" VERSION=docs FLAGS='--trials 1 --load idle order' PLATFORMS="linux-$(go env GOARCH)" ;;
  esac
}
