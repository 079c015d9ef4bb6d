# A -toolexec that links each test binary once in a scenario. Go caches all of a build but
# the link, which is most of what a scenario costs. The build id is go's own hash of all
# that goes into the binary, and $LINKED is the scenario's folder for them.
previous= output= id=
for word; do
  [ "$previous" = -o ] && output=$word
  case $word in -buildid=*) id=$word ;; esac
  previous=$word
done
case "${1##*/} $output $id" in
  "link "*".test -buildid="?*) ;;
  *) exec "$@" ;;
esac

kept=$LINKED/${id#-buildid=}/binary
[ -f "$kept" ] && exec cp "$kept" "$output"
# A build can be killed at any moment, so a binary gets its name only once it is whole.
"$@" && mkdir -p "${kept%/*}" && cp "$output" "$kept.$$" && mv "$kept.$$" "$kept"
