//! Side by side with SPIN, on models that have the same states in both languages.

use std::fs;
use std::process::Command;

use crate::timing::{Cost, measure, quipu, scratch};
use crate::{Fallible, table};

const PROOFS: [&str; 8] = [
    "philosophers.lts -D N=10000 -p deadlock_free",
    "philosophers.lts -D N=10000 -D LEFTY=0 -p deadlock_free",
    "buffer_chain.lts -D N=10000 --only Capacity",
    "token_ring.lts -D N=1000 -p error_free",
    "readers_writers.lts -D N=100 -p error_free",
    "gas_station.lts -D N=15 -p deadlock_free",
    "token_ring.lts cases/token_ring.checks -D N=200",
    "three_tasks.lts",
];

/// The search alone: generating and compiling the verifier is not counted.
fn spin(model: &str, size: u32) -> Fallible<Cost> {
    let folder = scratch().join("spin");
    fs::create_dir_all(&folder)?;
    fs::copy(format!("cases/{model}.pml"), folder.join("model.pml"))?;
    let build = format!("spin -DN={size} -a model.pml && cc -O2 -DSAFETY -o pan pan.c");
    if !Command::new("sh").args(["-c", &build]).current_dir(&folder).output()?.status.success() {
        return Err("SPIN's verifier could not be built".into());
    }
    measure(Command::new(folder.join("pan")).arg("-m5000000").current_dir(folder))
}

pub fn tables() -> Fallible<String> {
    let (mut searches, mut ring) = (Vec::new(), None);
    for (model, size) in [("token_ring", 16), ("readers_writers", 13)] {
        let theirs = spin(model, size)?;
        ring.get_or_insert(theirs);
        searches.push(vec![format!("{model}, N={size}: SPIN"), theirs.time(), theirs.memory(), "1".into()]);
        for jobs in [1, 2] {
            let ours =
                measure(&mut quipu(&format!("explore cases/{model}.lts -D N={size} --engine reach --jobs {jobs}")))?;
            let ratio = format!("{:.1}", theirs.seconds / ours.seconds);
            searches.push(vec![format!("`explore --engine reach --jobs {jobs}`"), ours.time(), ours.memory(), ratio]);
        }
    }
    let ring = ring.ok_or("SPIN was not run")?;
    let proofs = PROOFS.into_iter().map(|arguments| {
        let ours = measure(&mut quipu(&format!("check cases/{arguments} --engine flow")))?;
        Ok(vec![format!("`{arguments}`"), ours.time(), ours.memory(), format!("{:.0}", ring.seconds / ours.seconds)])
    });
    let proofs = proofs.collect::<Fallible<Vec<_>>>()?;
    Ok(table(&["All states", "Time", "Memory", "SPIN's time over this"], searches)
        + &table(&["`check --engine flow`", "Time", "Memory", "SPIN's time for the ring over this"], proofs))
}
