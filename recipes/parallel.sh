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

# The merge gives the status: it sees every disagreement, and every shard that failed.
# Properties may contain {}, so parallel is told to replace another word.
seq "$shards" |
    parallel --quote -I @SHARD@ quipu compare "$@" \
        --jobs 1 --shard "@SHARD@/$shards" --csv "$folder/shard-@SHARD@.csv" --resume >/dev/null || true
quipu merge "$folder"/shard-*.csv --csv "$folder/results.csv" --html "$folder/results.html" --overwrite
