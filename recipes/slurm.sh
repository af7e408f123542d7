#!/bin/sh
# Submits a batch as a Slurm job array, and a last job that merges it into FOLDER/results.csv.
# Run it again to finish a batch that was cancelled or ran out of time. quipu, the models and FOLDER
# must be on a shared file system. Choose the partition and the time with SBATCH_PARTITION and
# SBATCH_TIMELIMIT, and each run's memory in MiB with MEMORY.
#
#   recipes/slurm.sh SHARDS FOLDER PATH... [OPTIONS OF COMPARE]
set -eu
[ $# -ge 3 ] || { echo "usage: $0 SHARDS FOLDER PATH... [OPTIONS OF COMPARE]" >&2; exit 2; }
shards=$1 folder=$2 memory=${MEMORY:-2048}
shift 2
mkdir -p "$folder"

# Slurm allows more than quipu's own limit, so that a large run ends as `unknown` and is not killed.
array=$(sbatch --parsable --job-name quipu --array "1-$shards" --cpus-per-task 1 --mem "$((memory + 512))M" \
    --output "$folder/shard-%a.log" /dev/stdin "$shards" "$folder" "$@" --memory "$memory" <<'JOB'
#!/bin/sh
shards=$1 folder=$2 part=$SLURM_ARRAY_TASK_ID
shift 2
# Status 3 only says that a check stayed unknown.
quipu compare "$@" --jobs 1 --shard "$part/$shards" --csv "$folder/shard-$part.csv" --resume || [ $? = 3 ]
JOB
)

sbatch --job-name quipu-merge --dependency "afterany:${array%%;*}" --mem "${memory}M" --output "$folder/merge.log" \
    /dev/stdin "$folder" <<'JOB'
#!/bin/sh
quipu merge "$1"/shard-*.csv --csv "$1/results.csv" --html "$1/results.html" --overwrite
JOB
