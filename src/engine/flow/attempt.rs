//! The refinement loop for one case: solve, try to order the solution, and refine it away.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::candidate::Candidate;
use super::invariants::add_invariants;
use super::reconstruct::{Effort, Impasse, Reconstruction};
use super::refine::{Refinement, Settings, broken_lemmas, never_marked, next_cut, prefixes, wider_products};
use super::solver::{Solved, Solver};
use super::statistics::Statistics;
use crate::engine::{Budget, Facts};
use crate::kernel::encode::{Case, Cut, Encoding, Incidence};
use crate::kernel::ilp::{Meaning, NO_BOUND, Var};
use crate::kernel::proof::{Lemma, Proof, ProvedLemma, Siphon};
use crate::model::trace::Witness;

/// Leaves that the solver may visit before other cases get their turn.
const LEAVES_PER_ROUND: u64 = 24;
/// After this many spurious solutions in a row, lemmas alone are not getting there.
const SOLUTIONS_BEFORE_PRODUCTS: u32 = 12;
/// Solutions that may be set aside without proof before the case is given up.
const MOST_EXCLUSIONS: u32 = 60;
/// The effort of a guided walk, for each spurious solution met so far.
const WALK_EFFORT: u64 = 2_000;

/// How a round ends.
pub enum Round {
    Refuted(Proof),
    /// A witness was accepted, or there is more to try.
    Working,
    GaveUp,
}

/// What the caller wants of a round.
pub struct Request<'a> {
    /// The least value of a bound's objective that is of interest. It never falls.
    pub target: Option<i128>,
    /// Judges runs; `None` if only a proof is wanted.
    pub accept: Option<&'a dyn Fn(Witness) -> bool>,
}

/// A solution that could not be made into a witness.
struct Spurious {
    impasse: Box<Impasse>,
    broken: Vec<Lemma>,
}

pub struct Attempt<'a> {
    pub case: Case,
    facts: &'a Facts,
    settings: &'a Settings,
    pub encoding: Encoding,
    solver: Solver,
    /// The shared lemmas that the program assumes.
    assumed: Vec<ProvedLemma>,
    lemmas: Vec<Lemma>,
    known_lemmas: FxHashSet<Lemma>,
    rounds: u64,
    spurious: u64,
    /// Spurious solutions since the last witness, restart or search for a product.
    spurious_in_a_row: u32,
    exclusions: u32,
    /// The target when a solution was last excluded without proof.
    tainted_at: Option<i128>,
    /// The highest objective of any solution, spurious or not.
    pub highest: Option<i128>,
    /// Where the last spurious solution stuck.
    pub impasse: Option<Box<Impasse>>,
    /// The work since the caller last took it.
    pub statistics: Statistics,
}

impl<'a> Attempt<'a> {
    pub fn new(facts: &'a Facts, settings: &'a Settings, case: Case) -> Self {
        let (encoding, solver) = prepare(facts, settings, Arc::clone(facts.incidence()), &case, &[]);
        let mut attempt = Self {
            case,
            facts,
            settings,
            encoding,
            solver,
            assumed: Vec::new(),
            lemmas: Vec::new(),
            known_lemmas: FxHashSet::default(),
            rounds: 0,
            spurious: 0,
            spurious_in_a_row: 0,
            exclusions: 0,
            tainted_at: None,
            highest: None,
            impasse: None,
            statistics: Statistics::default(),
        };
        if settings.uses(Refinement::Guards)
            && let Some(siphon) = never_marked(facts.incidence())
        {
            for segment in 0..attempt.encoding.segments.len() {
                attempt.add_lemmas(vec![Lemma::Siphon(Siphon { segment, ..siphon.clone() })]);
            }
        }
        attempt
    }

    pub fn saw_unbounded(&self) -> bool {
        self.solver.saw_unbounded()
    }

    /// The highest objective that propagation alone leaves possible, if it sets a limit.
    pub fn implied_ceiling(&mut self) -> Option<i128> {
        let objective = self.encoding.objective.filter(|_| !self.encoding.program.overflowed)?;
        let negated = self.solver.implied_bounds(&self.encoding.program)[(-objective.view).index()];
        (negated != NO_BOUND).then(|| objective.offset - i128::from(objective.scale) * i128::from(negated))
    }

    /// One round: a solution is found and dealt with, or the solver runs for a while.
    pub fn advance(&mut self, request: &Request, budget: &Budget) -> Round {
        // What was excluded for a lower target may not stand in the way of a proof for this one.
        if self.solver.is_tainted() && request.target > self.tainted_at {
            self.restart(Arc::clone(&self.encoding.incidence));
        }
        // Most proofs need one round and no lemma, and are smaller without.
        if self.rounds > 0 && self.facts.lemma_count() > self.assumed.len() {
            self.assumed = self.facts.lemmas();
            self.restart(Arc::clone(&self.encoding.incidence));
        }
        if self.encoding.program.overflowed {
            return Round::GaveUp;
        }
        if let (Some(objective), Some(target)) = (self.encoding.objective, request.target) {
            let Some(premise) = objective.at_least(target) else {
                self.encoding.program.overflowed = true;
                return Round::GaveUp;
            };
            self.solver.assume(premise);
        }
        let round = match self.solve(budget) {
            Solved::Refuted(steps) => {
                let products = self.encoding.incidence.products.iter().map(|product| product.members.clone());
                let (cuts, lemmas) = (self.case.cuts().to_vec(), self.assumed.clone());
                Round::Refuted(Proof { products: products.collect(), cuts, steps, lemmas, invariant: None })
            }
            Solved::Solution(values) => match self.reconstruct(&values, request, budget) {
                Ok(()) => self.go_on_after_witness(&values),
                Err(spurious) => self.refine(&values, spurious, request),
            },
            Solved::Fractional(values) => {
                self.add_lemmas(broken_lemmas(&Candidate { encoding: &self.encoding, values: &values }, self.settings));
                Round::Working
            }
            Solved::Paused => Round::Working,
            Solved::Exhausted => Round::GaveUp,
        };
        let round = match round {
            Round::GaveUp if self.facts.lemma_count() > self.assumed.len() => Round::Working,
            other => other,
        };
        if self.solver.is_tainted() {
            self.tainted_at = request.target;
        }
        round
    }

    fn solve(&mut self, budget: &Budget) -> Solved {
        self.rounds += 1;
        // The highest solution may be hard to order when a modest one is not.
        let raised = self.encoding.objective.map(|objective| objective.view).filter(|_| !self.rounds.is_multiple_of(4));
        let solved = self.solver.solve(&self.encoding.program, raised, LEAVES_PER_ROUND, budget);
        let (conflicts, simplex) = self.solver.take_work();
        self.statistics.add(&Statistics { conflicts, simplex, ..Statistics::default() });
        solved
    }

    /// Tries to make a solution into a witness, by ever dearer means.
    fn reconstruct(&mut self, values: &[i64], request: &Request, budget: &Budget) -> Result<(), Spurious> {
        let candidate = Candidate { encoding: &self.encoding, values };
        self.highest = self.highest.max(candidate.objective());
        let (incidence, accept) = (&**self.facts.incidence(), request.accept.unwrap_or(&|_| false));
        let reconstruction = Reconstruction { incidence, case: &self.case, candidate: &candidate, accept, budget };
        let Err(mut impasse) = reconstruction.order(Effort::Greedy) else { return Ok(()) };

        // A run breaks no lemma, and a solution that breaks one has no order.
        let mut broken = Vec::new();
        if !impasse.is_run() {
            broken = broken_lemmas(&candidate, self.settings);
            if broken.is_empty() {
                let Err(deeper) = reconstruction.order(Effort::Thorough) else { return Ok(()) };
                impasse = deeper;
            }
        }
        self.spurious += 1;
        self.spurious_in_a_row += 1;

        // What a walk finds is another run than this solution, which still has to be refined away.
        let is_walk_due = broken.is_empty() || self.spurious.is_power_of_two() || self.spurious.is_multiple_of(16);
        if request.accept.is_some() && is_walk_due {
            let effort = WALK_EFFORT * self.spurious.min(200) + incidence.flow_count() as u64;
            if reconstruction.walk(request.target, self.rounds, effort) && self.case.objective.is_some() {
                self.spurious_in_a_row = 0;
            }
        }
        Err(Spurious { impasse, broken })
    }

    /// Rules a spurious solution out by the cheapest means that applies: lemmas, a prefix, a partial
    /// product, a cut, or at last a clause that is not proved.
    fn refine(&mut self, values: &[i64], Spurious { impasse, broken }: Spurious, request: &Request) -> Round {
        self.statistics.rounds += 1;
        let has_lemmas = self.add_lemmas(broken);
        let is_refined = if has_lemmas {
            if self.spurious_in_a_row >= SOLUTIONS_BEFORE_PRODUCTS {
                self.add_products(values, &impasse);
            }
            true
        } else {
            self.add_prefix(values, &impasse) || self.add_products(values, &impasse) || self.add_cut(values, &impasse)
        };
        self.impasse = Some(impasse);
        match request.accept {
            _ if is_refined => Round::Working,
            Some(_) => self.exclude(values),
            None => Round::GaveUp,
        }
    }

    /// A bound goes on with a higher target. Otherwise only a different witness can be of interest.
    fn go_on_after_witness(&mut self, values: &[i64]) -> Round {
        self.spurious_in_a_row = 0;
        if self.encoding.objective.is_some() { Round::Working } else { self.exclude(values) }
    }

    /// Says whether any was new.
    fn add_lemmas(&mut self, lemmas: Vec<Lemma>) -> bool {
        let known = self.lemmas.len();
        for lemma in lemmas {
            self.add_lemma(lemma);
        }
        for lemma in &self.lemmas[known..] {
            self.statistics.count(lemma.kind());
        }
        self.lemmas.len() > known
    }

    fn add_lemma(&mut self, lemma: Lemma) {
        if self.known_lemmas.insert(lemma.clone()) && lemma.apply(&mut self.encoding).is_ok() {
            self.solver.add_lemma(&self.encoding.program, lemma.clone());
            self.lemmas.push(lemma);
        }
    }

    fn add_prefix(&mut self, values: &[i64], impasse: &Impasse) -> bool {
        let mut lemmas = prefixes(&Candidate { encoding: &self.encoding, values }, impasse);
        lemmas.retain(|lemma| self.settings.uses(Refinement::Guards) && !self.known_lemmas.contains(lemma));
        lemmas.truncate(1);
        self.add_lemmas(lemmas)
    }

    fn add_products(&mut self, values: &[i64], impasse: &Impasse) -> bool {
        self.spurious_in_a_row = 0;
        if !self.settings.uses(Refinement::Order) {
            return false;
        }
        let candidate = Candidate { encoding: &self.encoding, values };
        let Some(wider) = wider_products(&candidate, self.facts.incidence(), impasse) else { return false };
        for _ in self.encoding.incidence.products.len()..wider.products.len() {
            self.statistics.count("product");
        }
        self.restart(Arc::new(wider));
        true
    }

    fn add_cut(&mut self, values: &[i64], impasse: &Impasse) -> bool {
        if !self.settings.uses(Refinement::Cuts) || impasse.is_run() {
            return false;
        }
        let Some(cut) = next_cut(&Candidate { encoding: &self.encoding, values }, &self.case, impasse) else {
            return false;
        };
        if !self.case.cut(cut.clone()) {
            return false;
        }
        self.statistics.count("cut");
        self.split_lemmas(&cut);
        self.restart(Arc::clone(&self.encoding.incidence));
        true
    }

    /// A lemma about a stretch holds of its parts on either side of a cut. A prefix is too large to
    /// double, and comes back where it is needed.
    fn split_lemmas(&mut self, cut: &Cut) {
        for mut lemma in std::mem::take(&mut self.lemmas) {
            let segment = *lemma.segment_mut();
            if segment == cut.segment && matches!(lemma, Lemma::Prefix { .. }) {
                continue;
            }
            if segment <= cut.segment {
                self.lemmas.push(lemma.clone());
            }
            if segment >= cut.segment {
                *lemma.segment_mut() += 2;
                self.lemmas.push(lemma);
            }
        }
    }

    /// Starts the solver afresh, with the lemmas that are known.
    fn restart(&mut self, incidence: Arc<Incidence>) {
        (self.encoding, self.solver) = prepare(self.facts, self.settings, incidence, &self.case, &self.assumed);
        (self.spurious_in_a_row, self.exclusions, self.tainted_at) = (0, 0, None);
        self.known_lemmas.clear();
        for lemma in std::mem::take(&mut self.lemmas) {
            self.add_lemma(lemma);
        }
    }

    /// Asks for another solution: one with less of some flow, or with more of some flow or parameter.
    fn exclude(&mut self, values: &[i64]) -> Round {
        self.exclusions += 1;
        if self.exclusions > MOST_EXCLUSIONS {
            return Round::GaveUp;
        }
        let mut clause = Vec::new();
        for (index, (column, &value)) in self.encoding.program.columns.iter().zip(values).enumerate() {
            match column.meaning {
                Meaning::Flow { segment, .. } if segment as usize > self.encoding.segments.len() => {}
                Meaning::Flow { .. } if value > 0 => clause.push(Var::new(index).at_most(value - 1)),
                Meaning::Flow { .. } | Meaning::Tokens { point: 0, .. } => {
                    clause.push(Var::new(index).at_least(value + 1))
                }
                _ => {}
            }
        }
        self.solver.exclude(&self.encoding.program, clause);
        Round::Working
    }
}

fn prepare(
    facts: &Facts,
    settings: &Settings,
    incidence: Arc<Incidence>,
    case: &Case,
    assumed: &[ProvedLemma],
) -> (Encoding, Solver) {
    let mut encoding = Encoding::new(incidence, case);
    for lemma in assumed {
        encoding.assume(lemma.condition.condition(facts.network()).expect("the kernel has accepted it"));
    }
    let mut solver = Solver::new(&encoding.program, settings.uses(Refinement::Divisibility));
    if !encoding.program.clauses.iter().any(|clause| clause.literals.is_empty()) {
        add_invariants(facts.invariants(), &mut encoding, &mut solver);
    }
    (encoding, solver)
}
