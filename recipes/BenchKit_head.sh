#!/bin/sh
# Answers one examination of the Model Checking Contest. Run it in an instance's folder, beside model.pnml.
#
#   BK_EXAMINATION       the examination's name
#   BK_TIME_CONFINEMENT  seconds, 3600 by default
#   QUIPU                the program, if it is not on the path
#   QUIPU_OPTIONS        more options, such as --jobs 4 --memory 15000
set -u

# Some time is left over for printing what has been decided.
seconds=${BK_TIME_CONFINEMENT:-3600}
seconds=$((seconds - (seconds + 20) / 30))

# The names of the global examinations are also the ids of their answers.
global() {
    echo "check \"$BK_EXAMINATION\" = $1" | answer check /dev/stdin
}

answer() {
    command=$1
    shift
    # shellcheck disable=SC2086
    lines=$("${QUIPU:-quipu}" "$command" model.pnml "$@" --format mcc --timeout "$seconds" ${QUIPU_OPTIONS:-})
    printf '%s\n' "${lines:-CANNOT_COMPUTE}"
}

case ${BK_EXAMINATION:?name an examination in BK_EXAMINATION} in
    StateSpace) answer explore ;;
    UpperBounds | ReachabilityCardinality | ReachabilityFireability | CTLCardinality | CTLFireability | \
        LTLCardinality | LTLFireability) answer check "$BK_EXAMINATION.xml" ;;
    ReachabilityDeadlock) global "possibly stuck" ;;
    OneSafe) global one_safe ;;
    QuasiLiveness) global quasi_live ;;
    Liveness) global live ;;
    StableMarking) global has_stable_place ;;
    *) echo DO_NOT_COMPETE ;;
esac
