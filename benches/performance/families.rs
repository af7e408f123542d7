//! How far each engine gets with each family of `cases`.

use itertools::Itertools;

use crate::Fallible;
use crate::timing::quipu;

const SECONDS: u32 = 3;
const SIZES: [u32; 15] = [3, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000, 2000, 5000, 10_000];

/// Each with the check that its faulty variant breaks.
const FAMILIES: [(&str, &str); 14] = [
    ("philosophers", "deadlock_free"),
    ("philosophers_host", "deadlock_free"),
    ("philosophers_dictionary", "deadlock_free"),
    ("gas_station", "deadlock_free"),
    ("gas_station_counters", "Charged"),
    ("readers_writers", "error_free"),
    ("readers_writers_counters", "OneWriter"),
    ("scheduler", "InTurn"),
    ("token_ring", "error_free"),
    ("elevator", "Served"),
    ("dispatcher", "deadlock_free"),
    ("buffer_chain", "Capacity"),
    ("lift", "NeverMovesOpen"),
    ("alternating_bit", "ExactlyOnce"),
];

/// The last size before the first that is not proved in time.
fn farthest(model: &str, check: &str, engine: &str) -> Fallible<String> {
    let mut reached = "none".into();
    for size in SIZES {
        let options = format!("--only {check} -D N={size} --engine {engine} --jobs 1 --timeout {SECONDS}");
        if !quipu(&format!("check cases/{model}.lts {options}")).output()?.status.success() {
            return Ok(reached);
        }
        reached = size.to_string();
    }
    Ok(reached + " or more")
}

pub fn table() -> Fallible<String> {
    let rows = FAMILIES.into_iter().map(|(model, check)| {
        Ok(vec![format!("{model}: `{check}`"), farthest(model, check, "reach")?, farthest(model, check, "flow")?])
    });
    let caption = format!("The largest N that is proved in {SECONDS} s on one thread, of {}:", SIZES.iter().join(", "));
    Ok(format!("{caption}\n\n{}", crate::table(&["Family", "`reach`", "`flow`"], rows.collect::<Fallible<Vec<_>>>()?)))
}
