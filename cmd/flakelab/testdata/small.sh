# Goes before a page's commands. It shortens the long ones, and stops at the
# first that ends with an error. Status 1, a flaky test, is often the point,
# and status 3 comes of a shortened hunt.
set -e
unset GITHUB_ACTIONS GITHUB_STEP_SUMMARY
export GOBIN=$PWD/bin
git init -q
git add -A
git -c user.name=test -c user.email=test@example.com commit -qm start

flakelab() {
  local small=() before=() status=0
  case $1 in
    run | measure) small=(--trials 1) ;;
    verify) small=(--below 50% --budget 1s) ;;
    hunt) rm -rf .flakelab ;;
  esac
  case $* in *--shard* | "hunt ./..."*) small=(--budget 1s) ;; esac
  while [ $# -gt 0 ] && [ "$1" != -- ]; do before+=("$1") && shift; done
  echo "+ flakelab ${before[*]} $*"
  command flakelab "${before[@]}" "${small[@]}" "$@" || status=$?
  [ $status -le 1 ] || [ $status -eq 3 ]
}

make() {
  case $1 in
    test | toolchains | lint | bench) command make --dry-run "$@" ;; # these would run this test, or for an hour
    *) command make "$@" FLAGS='--trials 1 order' PLATFORMS="linux-$(go env GOARCH)" ;;
  esac
}
