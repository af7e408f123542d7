//! Runs a test on seeded random texts, and shrinks the first that fails.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `QUIPU_CASES` | Multiplies the number of texts. |
//! | `QUIPU_SEED` | The seed of the first text. Each text has the next, and a failure names its own. |
//! | `QUIPU_ENGINE` | The engines that get every text, with commas between them. |
//! | `QUIPU_TURNS` | With 1, each text goes to just one engine, the next in that list. |
//! | `QUIPU_FEATURES` | Features of `generate::features` that every text has, or after a minus sign none. |
//! | `QUIPU_FAILURES` | Goes on until this many texts have failed. |

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use quipu::Engine;

use crate::generate::{Tapes, tapes};
use crate::reference::Unspecified;

/// Every engine, with the least percentage of the checks on finite designs that it must decide.
const ENGINES: &[(Engine, usize)] = &[
    (Engine::Reach, 90),
    (Engine::Flow, 50),
    (Engine::Auto, 90),
    (Engine::Symbolic, 80),
    (Engine::Induction, 30),
    (Engine::Dataflow, 15),
];

const MOST_SHRINKS: usize = 600;

fn setting<T: FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} cannot be `{value}`")))
}

pub fn engines() -> Vec<(Engine, usize)> {
    let Some(wanted) = setting::<String>("QUIPU_ENGINE") else { return ENGINES.to_vec() };
    let named = |name: &str| ENGINES.iter().find(|(engine, _)| name.eq_ignore_ascii_case(&format!("{engine:?}")));
    wanted.split(',').map(|name| *named(name).unwrap_or_else(|| panic!("no engine is named `{name}`"))).collect()
}

/// Some engines spend their whole time limit on what they cannot decide, so by default all but the first take turns.
fn engines_in_turn(engines: &[Engine], turn: usize) -> Vec<Engine> {
    if setting("QUIPU_TURNS") == Some(1) {
        vec![engines[turn % engines.len()]]
    } else if setting::<String>("QUIPU_ENGINE").is_some() {
        engines.to_vec()
    } else {
        vec![engines[0], engines[1 + turn % (engines.len() - 1)]]
    }
}

/// How often each thing has happened.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn add(&mut self, what: impl Into<String>) {
        *self.0.entry(what.into()).or_default() += 1;
    }

    /// Guards against a test that passes because it compares too little. The shares are for the usual mix of features.
    pub fn demand(&self, part: &str, percent: usize, whole: &str) {
        if setting::<String>("QUIPU_FEATURES").is_some() {
            return;
        }
        let count = |what| self.0.get(what).copied().unwrap_or(0);
        assert!(
            count(part) > 0 && count(part) * 100 >= count(whole) * percent,
            "`{part}` is under {percent}% of `{whole}`: {self:#?}"
        );
    }
}

pub struct Failure {
    /// The engine at fault, which alone is run while the text shrinks.
    pub engine: Engine,
    pub message: String,
}

/// A test makes its case from the tapes, and then tries it. Only a case that prints differently is tried anew.
pub fn run<Case: ToString>(
    texts: usize,
    make: impl Fn(&Tapes) -> Result<Case, Unspecified>,
    test: impl Fn(&Case, &[Engine], &mut Tally) -> Result<(), Failure>,
) -> Tally {
    let texts = (texts as f64 * setting("QUIPU_CASES").unwrap_or(1.0)).round() as u64;
    let first: u64 = setting("QUIPU_SEED").unwrap_or(0);
    let engines: Vec<_> = engines().iter().map(|&(engine, _)| engine).collect();
    let attempt = |case: &Case, engines: &[Engine], tally: &mut Tally| {
        let panicked = |_| Err(Failure { engine: engines[0], message: format!("a panic on\n{}", case.to_string()) });
        catch_unwind(AssertUnwindSafe(|| test(case, engines, tally))).unwrap_or_else(panicked)
    };
    let (mut tally, mut failures) = (Tally::default(), 0);
    for seed in first..first + texts {
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        let tree = tapes().new_tree(&mut runner).unwrap();
        tally.add("generated");
        let engines = engines_in_turn(&engines, seed as usize);
        match make(&tree.current()).map(|case| attempt(&case, &engines, &mut tally)) {
            Err(why) => tally.add(format!("left out: {why}")),
            Ok(Ok(())) => {}
            Ok(Err(failure)) => {
                let engine = [failure.engine];
                let failure = shrink(tree, failure, &make, |case| attempt(case, &engine, &mut Tally::default()));
                println!("\nQUIPU_SEED={seed} QUIPU_ENGINE={:?}: {}", failure.engine, failure.message);
                failures += 1;
            }
        }
        if failures == setting("QUIPU_FAILURES").unwrap_or(1) {
            break;
        }
        if (seed + 1 - first).is_multiple_of(1000) {
            println!("{} texts, {failures} failures", seed + 1 - first);
        }
    }
    println!("{tally:#?}");
    assert_eq!(failures, 0, "keep each shrunk text in tests/texts/kept");
    tally
}

fn shrink<Case: ToString>(
    mut tree: impl ValueTree<Value = Tapes>,
    mut failure: Failure,
    make: impl Fn(&Tapes) -> Result<Case, Unspecified>,
    test: impl Fn(&Case) -> Result<(), Failure>,
) -> Failure {
    let mut tried = BTreeMap::new();
    let mut fails = true;
    while tried.len() < MOST_SHRINKS && (!fails && tree.complicate() || tree.simplify()) {
        fails = make(&tree.current()).is_ok_and(|case| {
            *tried.entry(case.to_string()).or_insert_with(|| test(&case).map_err(|simpler| failure = simpler).is_err())
        });
    }
    failure
}
