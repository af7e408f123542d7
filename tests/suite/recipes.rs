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
}
