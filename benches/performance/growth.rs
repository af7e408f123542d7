//! Each command, report format and property form, at one size and at ten times that.

use std::time::Instant;

use quipu::{Design, Options, Questions, Selection};

use crate::Fallible;
use crate::timing::{Cost, measure, median, quipu};

const DINING: &str = "cases/philosophers.lts -p deadlock_free";
const STUCK: &str = "cases/philosophers.lts -p deadlock_free -D LEFTY=0";

/// What is measured, its command and the smaller N.
fn jobs() -> Vec<(&'static str, String, u32)> {
    let property = |model, text| format!("check cases/{model}.lts -p '{text}'");
    vec![
        ("`deadlock_free` proved, philosophers", format!("check {DINING}"), 1000),
        ("The same with `--engine flow`", format!("check {DINING} --engine flow"), 1000),
        ("The deadlock as text", format!("check {STUCK}"), 1000),
        ("The same with `--engine flow`", format!("check {STUCK} --engine flow"), 1000),
        ("The deadlock as CSV", format!("check {STUCK} --format csv"), 1000),
        ("The deadlock as JSON", format!("check {STUCK} --format json"), 1000),
        ("The deadlock as HTML", format!("check {STUCK} --html OUT/page.html"), 1000),
        ("`--explain`", format!("check {DINING} --explain"), 1000),
        ("`--certificates`", format!("check {DINING} --certificates OUT/proofs{{N}}"), 1000),
        ("`verify`", "verify cases/philosophers.lts OUT/proofs{N}/deadlock_free.json".into(), 1000),
        ("`export` as LP", format!("export {DINING} --format lp"), 1000),
        ("`export` as MPS", format!("export {DINING} --format mps"), 1000),
        ("`draw` as SVG", "draw cases/philosophers.lts".into(), 100),
        ("`draw` as DOT", "draw cases/philosophers.lts --format dot".into(), 1000),
        ("`replay`", "replay cases/philosophers.lts --trace '(p.1.right.get p.1.left.get)^1'".into(), 1000),
        ("`compare`", format!("compare {DINING} --engine flow,auto"), 1000),
        ("`always`, buffer chain", "check cases/buffer_chain.lts --only Capacity --engine flow".into(), 1000),
        ("`error_free`, token ring", property("token_ring", "error_free"), 300),
        ("`possibly`, philosophers", property("philosophers", "possibly at(EAT) >= N / 4"), 300),
        ("`never ... then`, token ring", property("token_ring", "never enter[0] then enter[1] without leave[0]"), 300),
        (
            "`from ... to`, token ring",
            property("token_ring", "from want[0] to enter[0] always count(enter[1]) <= 1"),
            50,
        ),
        ("`leads to`, token ring", property("token_ring", "want[0] leads to enter[0]"), 50),
        ("`max`, token ring", property("token_ring", "max count(enter[1..N-1]) from want[0] to enter[0]"), 20),
        ("`alternates with`, scheduler", "check cases/scheduler.lts --only InTurn".into(), 300),
        ("`ltl`, scheduler", property("scheduler", "ltl [] (start[0] -> <> finish[0])"), 50),
        ("`ctl`, philosophers", property("philosophers", "ctl AG (at(p[0].EAT) -> !at(p[1].EAT))"), 1000),
        ("`copies`, worker pool", "check cases/worker_pool.lts -t SYS".into(), 100_000),
        ("Recursive `minimal`, with N² work to do", "explore cases/buffer_minimal.lts".into(), 80),
    ]
}

fn through_the_library(size: u32) -> Fallible<Cost> {
    median(|| {
        let started = Instant::now();
        let selection = Selection { target: None, defines: vec![("N".into(), size.to_string())] };
        let design = Design::open("cases/philosophers.lts", &selection)?;
        design.check(&Questions::of(["deadlock_free"]), &Options::default())?;
        Ok(Cost { seconds: started.elapsed().as_secs_f64(), mebibytes: f64::NAN })
    })
}

pub fn table() -> Fallible<String> {
    let row = |name: &str, size: u32, cost: &dyn Fn(u32) -> Fallible<Cost>| -> Fallible<_> {
        let (small, large) = (cost(size)?, cost(10 * size)?);
        let memory = if large.mebibytes.is_nan() { "-".into() } else { large.memory() };
        let growth = format!("{:.1}", large.seconds / small.seconds);
        Ok(vec![name.into(), size.to_string(), small.time(), large.time(), growth, memory])
    };
    let mut rows = Vec::new();
    for (name, command, size) in jobs() {
        let cost = |size: u32| measure(&mut quipu(&format!("{command} -D N={{N}}").replace("{N}", &size.to_string())));
        rows.push(row(name, size, &cost)?);
    }
    rows.push(row("The library: the first row, memory freed", 1000, &through_the_library)?);
    Ok(crate::table(&["Job", "N", "Time at N", "Time at 10 N", "Growth", "Memory at 10 N"], rows))
}
