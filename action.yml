name: flakelab
description: Install flakelab, and run Go tests or hunt for flaky ones
branding: {icon: activity, color: blue}

inputs:
  args:
    description: >-
      The command line after "flakelab", such as "hunt --changed origin/main". Quotes group
      words, and nothing is expanded. Without it, flakelab is only installed.
    default: ""
  working-directory:
    description: Where to run the command
    default: .
  fail-if-unfinished:
    description: Whether a hunt that has found nothing and has not finished fails the step
    default: "false"

outputs:
  status:
    description: The exit status of flakelab
    value: ${{ steps.run.outputs.status }}

runs:
  using: composite
  steps:
    - name: Install flakelab
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"
    - name: Run flakelab
      id: run
      if: inputs.args != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FLAKELAB_ARGS: ${{ inputs.args }}
        FLAKELAB_FAIL_IF_UNFINISHED: ${{ inputs.fail-if-unfinished }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/run.sh"
