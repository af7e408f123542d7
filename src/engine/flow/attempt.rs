//! The refinement loop for one case.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::candidate::Candidate;
use super::prover::Analysis;
use super::reconstruct::{Impasse, Job, borrow, order};
use super::refine::{Refinement, Settings, broken_lemmas, next_cut, widen};
use crate::engine::Budget;
use crate::engine::flow::solver::{Answer, Search};
use crate::kernel::encode::{Case, Cut, Encoding, Skeleton};
use crate::kernel::ilp::{Literal, Meaning, Var};
use crate::kernel::proof::{Lemma, Proof};
use crate::model::trace::Witness;

/// Leaves that the search may visit before other cases get their turn.
const LEAVES_PER_ROUND: u64 = 24;
/// After this many spurious solutions in a row, lemmas alone are not getting there.
const SOLUTIONS_BEFORE_WIDENING: u32 = 12;
/// Solutions that may be set aside without proof before the case is given up.
const MOST_EXCLUSIONS: u32 = 60;
/// The effort of borrowing, for each spurious solution met so far.
const BORROWING_EFFORT: u64 = 2_000;

pub enum Progress {
    Refuted(Proof),
    /// A witness was accepted, or there is more to try.
    Working,
    GaveUp,
}

/// What the caller wants of a round.
pub struct Goal<'a> {
    /// The least value of a bound's objective that is of interest. It never falls.
    pub target: Option<i128>,
    /// Judges runs; `None` if only a proof is wanted.
    pub accept: Option<&'a dyn Fn(Witness) -> bool>,
}

pub struct Attempt<'a> {
    pub case: Case,
    analysis: &'a Analysis,
    settings: &'a Settings,
    pub encoding: Encoding,
    search: Search,
    pub lemmas: Vec<Lemma>,
    known_lemmas: FxHashSet<Lemma>,
    rounds: u64,
    spurious: u64,
    since_widening: u32,
    exclusions: u32,
    /// The target when a solution was first excluded without proof.
    tainted_at: Option<i128>,
    /// The highest objective of any solution, spurious or not.
    pub highest: Option<i128>,
    pub impasse: Option<Box<Impasse>>,
}

impl<'a> Attempt<'a> {
    pub fn new(analysis: &'a Analysis, settings: &'a Settings, case: Case) -> Self {
        let (encoding, search) = prepare(analysis, settings, Arc::clone(&analysis.skeleton), &case);
        Self {
            case,
            analysis,
            settings,
            encoding,
            search,
            lemmas: Vec::new(),
            known_lemmas: FxHashSet::default(),
            rounds: 0,
            spurious: 0,
            since_widening: 0,
            exclusions: 0,
            tainted_at: None,
            highest: None,
            impasse: None,
        }
    }

    pub fn saw_unbounded(&self) -> bool {
        self.search.saw_unbounded()
    }

    /// Starts the search afresh, with the lemmas that are known.
    pub fn restart(&mut self, skeleton: Arc<Skeleton>) {
        (self.encoding, self.search) = prepare(self.analysis, self.settings, skeleton, &self.case);
        (self.since_widening, self.exclusions, self.tainted_at) = (0, 0, None);
        self.known_lemmas.clear();
        let lemmas = std::mem::take(&mut self.lemmas);
        self.add_lemmas(lemmas);
    }

    /// One round: a solution is found and dealt with, or the search runs for a while.
    pub fn advance(&mut self, goal: &Goal, budget: &Budget) -> Progress {
        // What was excluded for a lower target may not stand in the way of a proof for this one.
        if self.search.is_tainted() && goal.target > self.tainted_at {
            self.restart(Arc::clone(&self.encoding.skeleton));
            self.tainted_at = goal.target;
        }
        let premise = self.encoding.objective.zip(goal.target).map(|(objective, target)| objective.at_least(target));
        if self.encoding.program.overflowed || premise == Some(None) {
            return Progress::GaveUp;
        }
        premise.flatten().into_iter().for_each(|premise| self.search.assume(premise));
        self.rounds += 1;
        // The highest solution may be hard to order when a modest one is not.
        let raised = self.encoding.objective.map(|objective| objective.view).filter(|_| !self.rounds.is_multiple_of(4));
        let answer = self.search.solve(&self.encoding.program, raised, LEAVES_PER_ROUND, budget);
        let progress = match answer {
            Answer::Refuted(steps) => {
                let windows = self.encoding.skeleton.windows.iter().map(|window| window.members.clone());
                Progress::Refuted(Proof { windows: windows.collect(), cuts: self.case.cuts().to_vec(), steps })
            }
            Answer::Solution(values) => self.examine(&values, goal, budget),
            Answer::Fractional(values) => {
                self.add_lemmas(broken_lemmas(&Candidate { encoding: &self.encoding, values: &values }, self.settings));
                Progress::Working
            }
            Answer::Paused => Progress::Working,
            Answer::Exhausted => Progress::GaveUp,
        };
        if self.search.is_tainted() {
            self.tainted_at = goal.target;
        }
        progress
    }

    fn examine(&mut self, values: &[i64], goal: &Goal, budget: &Budget) -> Progress {
        let candidate = Candidate { encoding: &self.encoding, values };
        self.highest = self.highest.max(candidate.objective());
        let job = Job {
            skeleton: &self.analysis.skeleton,
            case: &self.case,
            candidate: &candidate,
            accept: goal.accept.unwrap_or(&|_| false),
            budget,
        };
        let Err(mut impasse) = order(&job, false) else { return self.after_witness(values) };
        let lemmas = if impasse.waiting.is_empty() { Vec::new() } else { broken_lemmas(&candidate, self.settings) };
        if lemmas.is_empty() && !impasse.waiting.is_empty() {
            let Err(deeper) = order(&job, true) else { return self.after_witness(values) };
            impasse = deeper;
        }
        self.spurious += 1;
        self.since_widening += 1;
        let is_borrowing_due = lemmas.is_empty() || self.spurious.is_power_of_two() || self.spurious.is_multiple_of(16);
        let effort = BORROWING_EFFORT * self.spurious.min(200) + self.analysis.skeleton.flow_count() as u64;
        if goal.accept.is_some()
            && is_borrowing_due
            && borrow(&job, goal.target, self.rounds, effort)
            && self.case.objective.is_some()
        {
            self.since_widening = 0;
        }
        let is_real = impasse.waiting.is_empty();
        let used = self.used_events(values);
        let cut = next_cut(&candidate, &self.case, &impasse).filter(|_| self.settings.uses(Refinement::Cuts));
        let is_refined = self.add_lemmas(lemmas);
        let is_widened = (!is_refined || self.since_widening >= SOLUTIONS_BEFORE_WIDENING)
            && (self.widen(&impasse, &used) || cut.is_some_and(|cut| !is_refined && !is_real && self.cut(cut)));
        self.impasse = Some(impasse);
        if is_refined || is_widened {
            Progress::Working
        } else if goal.accept.is_none() && is_real {
            Progress::GaveUp
        } else {
            self.exclude(values, goal.accept.is_some())
        }
    }

    /// A bound goes on with a higher target. Otherwise only a different witness can be of interest.
    fn after_witness(&mut self, values: &[i64]) -> Progress {
        self.since_widening = 0;
        if self.case.objective.is_some() && self.encoding.objective.is_some() {
            Progress::Working
        } else {
            self.exclude(values, true)
        }
    }

    fn used_events(&self, values: &[i64]) -> Vec<bool> {
        let is_used =
            |event: usize| self.encoding.segments.iter().any(|segment| values[segment.flows[event].index()] > 0);
        (0..self.encoding.skeleton.event_count()).map(is_used).collect()
    }

    fn add_lemmas(&mut self, lemmas: Vec<Lemma>) -> bool {
        let known = self.lemmas.len();
        for lemma in lemmas {
            if self.known_lemmas.insert(lemma.clone()) && lemma.apply(&mut self.encoding).is_ok() {
                self.search.add_lemma(&self.encoding.program, lemma.clone());
                self.lemmas.push(lemma);
            }
        }
        self.lemmas.len() > known
    }

    fn widen(&mut self, impasse: &Impasse, used: &[bool]) -> bool {
        self.since_widening = 0;
        let network = &self.analysis.skeleton.network;
        // Where nobody waits for anybody, any processes that meet may be at fault.
        let meetings = network.event_ids().filter(|event| used[event.index()]).flat_map(|event| {
            network
                .participants(event)
                .iter()
                .map(|participant| participant.automaton)
                .tuple_windows()
                .map(|(first, second)| [first, second])
        });
        let mut suspects = [impasse.conflicts.clone(), meetings.unique().take(16).collect()].into_iter();
        let wider = self
            .settings
            .uses(Refinement::Order)
            .then(|| suspects.find_map(|pairs| widen(&self.encoding.skeleton, &self.analysis.skeleton, &pairs, used)));
        wider.flatten().map(|wider| self.restart(Arc::new(wider))).is_some()
    }

    fn cut(&mut self, cut: Cut) -> bool {
        if !self.case.cut(cut) {
            return false;
        }
        // A lemma about a stretch holds of its parts on either side of the cut.
        for mut lemma in std::mem::take(&mut self.lemmas) {
            let segment = *lemma.segment_mut();
            self.lemmas.extend((segment <= cut.segment).then(|| lemma.clone()));
            *lemma.segment_mut() += 2;
            self.lemmas.extend((segment >= cut.segment).then_some(lemma));
        }
        self.restart(Arc::clone(&self.encoding.skeleton));
        true
    }

    /// Asks for another solution: one with less of some flow, or with some flow that this one lacks.
    fn exclude(&mut self, values: &[i64], is_worthwhile: bool) -> Progress {
        self.exclusions += 1;
        if self.exclusions > MOST_EXCLUSIONS || !is_worthwhile {
            return Progress::GaveUp;
        }
        let columns = self.encoding.program.columns.iter().zip(values).enumerate();
        let differences = columns.filter_map(|(index, (column, &value))| match column.meaning {
            Meaning::Flow { .. } if value > 0 => Some(Var::new(index).at_most(value - 1)),
            Meaning::Flow { .. } | Meaning::Tokens { point: 0, .. } => Some(Var::new(index).at_least(value + 1)),
            _ => None,
        });
        let clause: Vec<Literal> = differences.collect();
        self.search.exclude(&self.encoding.program, clause);
        Progress::Working
    }
}

fn prepare(analysis: &Analysis, settings: &Settings, skeleton: Arc<Skeleton>, case: &Case) -> (Encoding, Search) {
    let mut encoding = Encoding::new(skeleton, case);
    let mut search = Search::new(&encoding.program, settings.uses(Refinement::Divisibility));
    if !encoding.program.clauses.iter().any(|clause| clause.literals.is_empty()) {
        analysis.invariants().add_to(&mut encoding, &mut search);
    }
    (encoding, search)
}
