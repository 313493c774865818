name: Run a suite
description: Runs one suite or shard of the nightly workflow, and keeps its folder as an artifact.

inputs:
  name:
    description: Names its folder and its artifact.
    required: true
  night:
    description: The date that all of the night's suites count under.
    required: true
  seed:
    description: The first seed.
    required: true
  arguments:
    description: Patterns and flags for checker suite, set apart by spaces.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/download-artifact@v8
      with:
        name: checker
        path: bin
    - shell: bash
      env:
        # A second try is kept beside the first, so that it hides nothing.
        NAME: ${{ inputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
        NIGHT: ${{ inputs.night }}
        SEED: ${{ inputs.seed }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        chmod +x bin/checker
        read -ra arguments <<<"$ARGUMENTS"
        bin/checker suite "${arguments[@]}" --night "$NIGHT" --seed "$SEED" --out "$NIGHTS/$NIGHT/$NAME"
    - uses: actions/upload-artifact@v7
      if: always()
      with:
        name: suite-${{ inputs.name }}-${{ github.run_attempt }}
        path: ${{ env.NIGHTS }}
        retention-days: 7
