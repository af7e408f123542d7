#!/bin/sh
# Runs a batch as shards under GNU parallel, and merges them into FOLDER/results.csv.
# Run it again to finish a batch that was interrupted. For other machines, put --sshlogin and
# --workdir in $PARALLEL, and keep the models and FOLDER on a shared file system.
#
#   recipes/parallel.sh SHARDS FOLDER PATH... [OPTIONS OF COMPARE]
set -eu
[ $# -ge 3 ] || { echo "usage: $0 SHARDS FOLDER PATH... [OPTIONS OF COMPARE]" >&2; exit 2; }
shards=$1 folder=$2
shift 2
mkdir -p "$folder"

# A shard that fails leaves its earlier results, which must not be merged as if they were new.
# Otherwise the merge gives the status: it sees every disagreement, and every run that is missing.
# Properties may contain {}, so parallel is told to replace another word.
seq "$shards" |
    parallel --quote -I @SHARD@ sh -c '"$@"; case $? in 0 | 1 | 3) ;; *) exit 2 ;; esac' shard quipu compare "$@" \
        --jobs 1 --shard "@SHARD@/$shards" --csv "$folder/shard-@SHARD@.csv" --resume >/dev/null ||
    { echo "error: a shard failed, so nothing is merged; any results in $folder are earlier ones" >&2; exit 2; }
quipu merge "$folder"/shard-*.csv --csv "$folder/results.csv" --html "$folder/results.html" --overwrite
