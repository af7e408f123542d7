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

# A shard that fails leaves its earlier results, which must not be merged as if they were new.
rm -f "$folder"/shard-*.ended

# Slurm allows more than quipu's own limit, so that a large run ends as `unknown` and is not killed.
array=$(sbatch --parsable --job-name quipu --array "1-$shards" --cpus-per-task 1 --mem "$((memory + 512))M" \
    --output "$folder/shard-%a.log" /dev/stdin "$shards" "$folder" "$@" --memory "$memory" <<'JOB'
#!/bin/sh
shards=$1 folder=$2 part=$SLURM_ARRAY_TASK_ID
shift 2
quipu compare "$@" --jobs 1 --shard "$part/$shards" --csv "$folder/shard-$part.csv" --resume
# The merge tells of disagreements, which give 1, and of checks without an answer, which give 3.
status=$?
[ $status = 0 ] || [ $status = 1 ] || [ $status = 3 ] || exit $status
touch "$folder/shard-$part.ended"
JOB
)

sbatch --job-name quipu-merge --dependency "afterany:${array%%;*}" --mem "${memory}M" --output "$folder/merge.log" \
    /dev/stdin "$folder" "$shards" <<'JOB'
#!/bin/sh
for part in $(seq "$2"); do
    [ -e "$1/shard-$part.ended" ] && continue
    echo "error: shard $part failed, so nothing is merged; see $1/shard-$part.log. Any results there are earlier ones" >&2
    exit 2
done
quipu merge "$1"/shard-*.csv --csv "$1/results.csv" --html "$1/results.html" --overwrite
JOB
