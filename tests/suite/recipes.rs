//! The shipped recipes, run as they are.

use crate::support::{Scratch, project, records};

#[test]
#[ignore = "needs GNU parallel"]
fn gnu_parallel_runs_every_shard_and_merges_them() {
    let scratch = Scratch::with("my models/ring.lts", "const N = 2\nR = A[0], A[i:0..N-1] = (hop[i] -> A[(i+1)%N]).");
    let recipe = project("recipes/parallel.sh");
    let script =
        format!("'{}' 3 'my runs' 'my models' -D N=2,3,4,5 -p 'possibly count({{hop[0]}}) > 1'", recipe.display());
    scratch.shell(&script).exits(0).prints("no disagreement");
    let results = scratch.read("my runs/results.csv");
    assert_eq!(records(&results).iter().filter(|row| row["verdict"] == "holds").count(), 8);
    scratch.shell(&script).exits(0);
    assert_eq!(scratch.read("my runs/results.csv"), results, "a second call does no run again");
    scratch.write("my models/ring.lts", "const N = 2\nR = (hop[0] -> STOP).");
    let again = scratch.shell(&script).exits(2).says("nothing is merged");
    assert!(!again.stdout.contains("no disagreement"));
}

/// Runs a job at once, and each task of an array in turn, as `sbatch` would on a node.
const SBATCH: &str = r#"#!/bin/sh
tasks=
while [ "$1" != /dev/stdin ]; do [ "$1" = --array ] && tasks=${2#1-}; shift; done
shift
cat > job.sh
[ -n "$tasks" ] || exec sh job.sh "$@"
for task in $(seq "$tasks"); do SLURM_ARRAY_TASK_ID=$task sh job.sh "$@" >&2; done
echo 1
"#;

#[test]
fn slurm_s_last_job_merges_no_results_of_an_edited_model() {
    let scratch = Scratch::with("models/ring.lts", "const N = 2\nR = (hop[N] -> R).");
    scratch.write("bin/sbatch", SBATCH);
    let recipe = project("recipes/slurm.sh");
    let script = format!("chmod +x bin/sbatch; PATH=$PWD/bin:$PATH '{}' 2 runs models -D N=2,3", recipe.display());
    scratch.shell(&script).exits(0).prints("no disagreement");
    assert_eq!(records(&scratch.read("runs/results.csv")).len(), 8);
    scratch.write("models/ring.lts", "const N = 2\nR = (hop[N] -> STOP).");
    scratch.shell(&script).exits(2).says("shard 1 failed");
}
