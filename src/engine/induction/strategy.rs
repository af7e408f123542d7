//! The ways to look for an inductive invariant, as strategies.

use itertools::Itertools;

use super::closure::{Closure, Halt, Mode};
use super::cube::normalised;
use super::pdr::Pdr;
use super::seeds;
use super::symmetry::Symmetry;
use crate::engine::systems::{self, Finding};
use crate::engine::{Context, Fit, Meter, Method, Strategy, Work};
use crate::engine::{Goal, Means};
use crate::kernel::explain::cube_text;
use crate::kernel::proof::induction::{Invariant, Literal, System};
use crate::model::{Check, Feature, Network};

/// Guessing begins only if so many exact cubes are not enough.
const FIRST_CUBES: usize = 6;
/// The most literals of a short guess.
const SHORT: usize = 4;
/// The most conflicts that a step into a short guess may take to rule out.
const PATIENCE: usize = 32;
/// Counts that start no higher are better served by guessed bounds than by the linear invariants.
const FEW_TOKENS: i64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Induction {
    /// Cubes that no walk has entered, with their symmetric images, pruned until they are inductive.
    Guessing,
    /// The same with few literals, which keeps it from true guesses that are too hard to prove.
    ShortGuessing,
    /// Exact preimages, which is bounded model checking and k-induction at once.
    Unrolling,
    /// Property-directed reachability.
    Pdr,
}

impl Strategy for Induction {
    fn name(&self) -> &'static str {
        "the induction engine"
    }

    fn takes(&self, check: &Check) -> Fit {
        systems::is_safety(check).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions => true,
        }
    }

    fn shares_work(&self) -> bool {
        false
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let meter = Meter::new(context.budget);
        systems::decide(context, checks[0], Work::by(Method::Induction), |system, work| {
            let attempt = Attempt { context, index: checks[0], meter: &meter };
            attempt.solve(*self, system, work)
        });
    }
}

/// The certificate for cubes that are inductive together and rule out the goal. It has those that are
/// needed, and the case splits that the kernel cannot find.
pub fn complete(network: &Network, system: System, cubes: Vec<Vec<Literal>>, meter: &Meter) -> Option<Invariant> {
    let mut closure = Closure::new(network, system, meter);
    for cube in cubes {
        meter.tick(cube.len()).ok()?;
        closure.suppose(normalised(&closure.solver.system.space, cube));
    }
    closure.run(usize::MAX, &mut |_, _| {}).ok()
}

/// The work on one case.
struct Attempt<'a> {
    context: &'a Context<'a>,
    index: usize,
    meter: &'a Meter<'a>,
}

impl<'a> Attempt<'a> {
    fn solve(&self, way: Induction, system: System, work: &mut Work) -> Finding {
        let mut closure = self.closure(system);
        let mut result = self.search(way, &mut closure, true);
        // A goal that was reached by way of a symmetry may not be reachable from the real start.
        if matches!(result, Err(Halt::Reached(sample)) if closure.observations.samples.path(sample).is_none()) {
            closure = self.closure(closure.solver.system);
            result = self.search(way, &mut closure, false);
        }
        *work = Work { proof_steps: work.proof_steps, ..work_of(&closure) };
        match result {
            Ok(invariant) => {
                self.share(&closure, &invariant);
                Finding::Invariant(invariant)
            }
            Err(Halt::Reached(sample)) => {
                closure.observations.samples.path(sample).map_or(Finding::Nothing, Finding::Path)
            }
            Err(Halt::Undecided(cube)) => {
                self.remark(&closure, &cube);
                Finding::Nothing
            }
            Err(Halt::Spent | Halt::Stopped) => Finding::Nothing,
        }
    }

    fn closure(&self, system: System) -> Closure<'a> {
        Closure::new(self.context.facts.network(), system, self.meter)
    }

    fn search(&self, way: Induction, closure: &mut Closure<'a>, uses_symmetry: bool) -> Result<Invariant, Halt> {
        let (facts, network) = (self.context.facts, self.context.facts.network());
        // The other ways' cubes are larger, and tell the user more.
        let mut report = |closure: &Closure, cube: &[Literal]| {
            if way == Induction::Guessing {
                self.remark(closure, cube);
            }
        };
        let system = &mut closure.solver.system;
        let is_guessing = matches!(way, Induction::Guessing | Induction::ShortGuessing);
        let mut cubes = network.lemmas.iter().flat_map(|lemma| seeds::denying(network, system, lemma)).collect_vec();
        if !is_guessing || system.initial.iter().any(|first| first.is_none_or(|first| first > FEW_TOKENS)) {
            cubes.extend(seeds::linear(facts, system, !is_guessing));
        }
        let supposed = cubes.into_iter().filter_map(|cube| closure.suppose(cube)).collect();
        match way {
            Induction::Unrolling => {}
            Induction::Guessing | Induction::ShortGuessing => {
                match closure.run(FIRST_CUBES, &mut report) {
                    Err(Halt::Spent | Halt::Undecided(_)) => closure.forget(),
                    result => return result,
                }
                closure.mode = Mode::Guess;
                if way == Induction::ShortGuessing {
                    (closure.width, closure.solver.patience) = (SHORT, PATIENCE as u64);
                }
                closure.walk()?;
                if uses_symmetry && !network.has_parameters() {
                    closure.symmetry = Symmetry::new(network, &closure.solver.system, self.meter)?;
                }
            }
            Induction::Pdr => {
                closure.walk()?;
                closure.prune(supposed)?;
                for cube in Pdr::new(closure).run(&mut report)? {
                    closure.suppose(cube);
                }
            }
        }
        closure.run(usize::MAX, &mut report)
    }

    /// An invariant that took guessing is one that the flow equations may lack for other checks.
    fn share(&self, closure: &Closure, invariant: &Invariant) {
        let is_of_all_runs = Goal::of_states(&self.context.ledger.check(self.index).query).is_some();
        if closure.mode == Mode::Guess && is_of_all_runs && self.context.portfolio.allows(Means::Flow) {
            super::lemmas::share(self.context.facts, invariant, self.meter);
        }
    }

    fn remark(&self, closure: &Closure, cube: &[Literal]) {
        let state = cube_text(self.context.facts.incidence(), &closure.solver.system, cube);
        let cause =
            format!("induction could not rule out a state with {state} (a `lemma` that excludes it would help)");
        self.context.ledger.remark(self.index, cause, work_of(closure));
    }
}

fn work_of(closure: &Closure) -> Work {
    Work {
        rounds: Some(closure.depth as u64),
        conflicts: Some(closure.solver.conflicts),
        lemmas: [("clause", closure.added as u64)].into_iter().collect(),
        ..Work::by(Method::Induction)
    }
}
