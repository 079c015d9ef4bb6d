#!/usr/bin/env bash
# Builds flakelab from the action's own checkout, and puts it on the job's PATH.
set -euo pipefail

bin=$RUNNER_TEMP/flakelab-bin
# The job's settings are meant for its own module.
cd "$GITHUB_ACTION_PATH"
CGO_ENABLED=0 GOFLAGS=-mod=readonly GOWORK=off GOOS='' GOARCH='' go build -trimpath -buildvcs=false -o "$bin/" ./cmd/flakelab
echo "$bin" >>"$GITHUB_PATH"
