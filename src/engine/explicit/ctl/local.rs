//! CTL from the initial state outwards: a subformula is evaluated only where its parent needs it.
//!
//! Each path formula is a depth-first search for one path. A search that uses up its share of the
//! work answers "not known", and its parent goes on to other states, where it may have more luck.

use fastrand::Rng;

use crate::engine::explicit::depth::{Cursor, Expander, Rounds};
use crate::engine::explicit::graph::Graph;
use crate::engine::explicit::hints::{Hint, Hints};
use crate::engine::explicit::instance::{Instance, Storage, Task};
use crate::engine::explicit::space::{Edge, Node, ROOT};
use crate::engine::explicit::termination::ctl_of_ending_runs;
use crate::engine::meter::reserve;
use crate::engine::{Meter, Stopped, runs};
use crate::model::trace::{Witness, breaks_formula};
use crate::model::{Condition, Ctl, Fairness, Ltl, LtlQuery, Paths, Query, Step};

/// The least work that a search is given, for each unit that one state costs.
const LEAST_STATES: usize = 8;
/// A pump is looked for among so many steps at the start of a path.
const LONGEST_STEM: usize = 256;

/// The position of a formula in its list. Parts come before the whole.
type FormulaId = usize;

/// CTL with only existential operators.
enum Formula {
    State(Condition),
    Not(FormulaId),
    /// A conjunction if the flag is set, and else a disjunction.
    Join(bool, Vec<FormulaId>),
    Next(FormulaId),
    /// Some path keeps to `left` until `right` or, if it is weak, for as long as it lasts.
    Until {
        left: FormulaId,
        right: FormulaId,
        is_weak: bool,
    },
}

#[derive(Default)]
struct Formulas(Vec<Formula>);

impl Formulas {
    fn push(&mut self, formula: Formula) -> FormulaId {
        self.0.push(formula);
        self.0.len() - 1
    }

    /// A hint for one of the conditions in a formula, if it has one.
    fn hint(&self, formula: FormulaId, hints: &Hints, rng: &mut Rng) -> Option<Hint> {
        match self.0[formula] {
            Formula::State(ref condition) => hints.get(condition).filter(|_| rng.u8(..4) > 0),
            _ if rng.u8(..8) == 0 => hints.get(&Condition::Stuck),
            Formula::Not(inner) | Formula::Next(inner) => self.hint(inner, hints, rng),
            Formula::Join(_, ref parts) => self.hint(*rng.choice(parts)?, hints, rng),
            Formula::Until { left, right, .. } => {
                self.hint(right, hints, rng).or_else(|| self.hint(left, hints, rng).filter(|_| rng.bool()))
            }
        }
    }

    /// The formula which says that the given one has this truth value.
    fn add(&mut self, formula: &Ctl, truth: bool) -> FormulaId {
        let constant = |value| Formula::State(Condition::constant(value));
        let (lowered, is_dual) = match formula {
            Ctl::State(condition) if truth => (Formula::State(condition.clone()), false),
            Ctl::State(condition) => (Formula::State(!condition.clone()), true),
            Ctl::Not(inner) => return self.add(inner, !truth),
            Ctl::All(parts) | Ctl::Any(parts) => {
                let parts = parts.iter().map(|part| self.add(part, true)).collect();
                (Formula::Join(matches!(formula, Ctl::All(_)), parts), false)
            }
            Ctl::Next(paths, inner) => (Formula::Next(self.add(inner, *paths == Paths::Some)), *paths == Paths::All),
            Ctl::Eventually(paths, inner) | Ctl::Always(paths, inner) => {
                let inner = self.add(inner, *paths == Paths::Some);
                let is_weak = matches!(formula, Ctl::Always(..)) == (*paths == Paths::Some);
                let other = self.push(constant(!is_weak));
                let (left, right) = if is_weak { (inner, other) } else { (other, inner) };
                (Formula::Until { left, right, is_weak }, *paths == Paths::All)
            }
            Ctl::Until(Paths::Some, left, right) => {
                (Formula::Until { left: self.add(left, true), right: self.add(right, true), is_weak: false }, false)
            }
            Ctl::Until(Paths::All, left, right) => {
                let (broken, waiting) = (self.add(left, false), self.add(right, false));
                let right = self.push(Formula::Join(true, vec![waiting, broken]));
                (Formula::Until { left: waiting, right, is_weak: true }, true)
            }
        };
        let id = self.push(lowered);
        if is_dual == truth { self.push(Formula::Not(id)) } else { id }
    }
}

pub struct Local<'a> {
    index: usize,
    asked: &'a Ctl,
    formulas: Formulas,
    top: FormulaId,
    /// By formula: its truth in the initial state, where an earlier round found it.
    known: Vec<Option<bool>>,
    rounds: Rounds,
}

impl<'a> Local<'a> {
    pub fn new(index: usize, asked: &'a Ctl, instance: &Instance) -> Self {
        let mut formulas = Formulas::default();
        let simplest = if instance.always_ends() {
            ctl_of_ending_runs(&asked.simplified()).simplified()
        } else {
            asked.simplified()
        };
        let top = formulas.add(&simplest, true);
        Self { index, asked, known: vec![None; formulas.0.len()], formulas, top, rounds: Rounds::default() }
    }
}

impl<'a> Task<'a> for Local<'a> {
    fn checks(&self) -> Vec<usize> {
        vec![self.index]
    }

    fn storage(&self) -> Storage {
        Storage::Rounds
    }

    fn advance(&mut self, _: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        if let Query::Ctl(formula) = &instance.ledger.check(self.index).query
            && !std::ptr::eq(formula, self.asked)
        {
            *self = Self::new(self.index, formula, instance);
        }
        let (seed, work) = self.rounds.next(instance.network.events().len());
        let mut expander = Expander::new(instance.packed(), seed, work);
        let marks = self.known.iter().map(|known| known.map(|truth| Mark::of(Some(truth))).into_iter().collect());
        let hints =
            (0..self.known.len()).map(|formula| self.formulas.hint(formula, &instance.hints, &mut expander.rng));
        let hints = hints.map(Option::unwrap_or_default).collect();
        let mut round = Round {
            hints,
            formulas: &self.formulas.0,
            instance,
            meter: &instance.meter,
            shift: [0, 0, 3, 6][expander.rng.usize(..4)],
            least: LEAST_STATES * expander.state_cost(),
            expander,
            marks: marks.collect(),
            shown: if let Formula::Not(inner) = self.formulas.0[self.top] { inner } else { self.top },
            illustration: None,
        };
        let outcome = round.truth(self.top, ROOT, work);
        instance.keep_layout(&round.expander.space);
        self.known = round.marks.iter().map(|marks| marks.first()?.truth()).collect();
        let Some(holds) = self.rounds.survive(outcome)? else { return Ok(true) };
        instance.decided(self.index, holds, round.illustration, round.expander.space.store.len());
        Ok(false)
    }
}

/// What a round knows of one formula in one state.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Mark(u32);

impl Mark {
    /// Any other mark is the state's position among the open ones of the search under way.
    const UNVISITED: Self = Self(u32::MAX);
    const TRUE: Self = Self(u32::MAX - 1);
    const FALSE: Self = Self(u32::MAX - 2);
    const GIVEN_UP: Self = Self(u32::MAX - 3);

    fn of(truth: Option<bool>) -> Self {
        truth.map_or(Self::GIVEN_UP, |truth| if truth { Self::TRUE } else { Self::FALSE })
    }

    fn truth(self) -> Option<bool> {
        (self == Self::TRUE || self == Self::FALSE).then_some(self == Self::TRUE)
    }

    fn is_open(self) -> bool {
        self.0 < Self::GIVEN_UP.0
    }
}

struct Round<'a, 'b> {
    formulas: &'b [Formula],
    instance: &'b Instance<'a>,
    meter: &'b Meter<'b>,
    expander: Expander<'a>,
    /// By formula: the events that its searches try first.
    hints: Vec<Hint>,
    /// By formula and by state.
    marks: Vec<Vec<Mark>>,
    /// A search gives each of its operands this many halvings of its own work, and at least `least`.
    shift: u32,
    least: usize,
    /// The formula whose path illustrates the verdict.
    shown: FormulaId,
    illustration: Option<Witness>,
}

impl Round<'_, '_> {
    fn mark(&self, formula: FormulaId, node: Node) -> Mark {
        self.marks[formula].get(node as usize).copied().unwrap_or(Mark::UNVISITED)
    }

    fn set(&mut self, formula: FormulaId, node: Node, mark: Mark) {
        let marks = &mut self.marks[formula];
        marks.resize(marks.len().max(node as usize + 1), Mark::UNVISITED);
        marks[node as usize] = mark;
    }

    /// The truth of a formula in a state, if about so much work finds it.
    fn truth(&mut self, formula: FormulaId, node: Node, work: usize) -> Result<Option<bool>, Stopped> {
        if self.mark(formula, node) != Mark::UNVISITED {
            return Ok(self.mark(formula, node).truth());
        }
        let truth = match self.formulas[formula] {
            Formula::State(ref condition) => return self.expander.holds(node, condition, self.meter).map(Some),
            Formula::Not(inner) => return Ok(self.truth(inner, node, work)?.map(|truth| !truth)),
            Formula::Join(conjunction, ref parts) => {
                let searches = parts.iter().filter(|&&part| !matches!(self.formulas[part], Formula::State(_))).count();
                let mut so_far = Some(conjunction);
                for &part in parts {
                    match self.truth(part, node, work / searches.max(1))? {
                        Some(truth) if truth != conjunction => return Ok(Some(truth)),
                        Some(_) => {}
                        None => so_far = None,
                    }
                }
                return Ok(so_far);
            }
            Formula::Next(inner) => self.next(formula, inner, node, work)?,
            Formula::Until { left, right, is_weak } => self.until(formula, (left, right, is_weak), node, work)?,
        };
        self.set(formula, node, Mark::of(truth));
        Ok(truth)
    }

    /// The work for an operand of a search that has so much in all, and must be over at `end`.
    fn share(&self, work: usize, end: usize) -> usize {
        (work >> self.shift).min(end.saturating_sub(self.meter.done())).max(self.least)
    }

    fn next(&mut self, formula: FormulaId, inner: FormulaId, node: Node, work: usize) -> Result<Option<bool>, Stopped> {
        let end = self.meter.done() + work;
        let (mut cursor, mut so_far) = (self.expander.cursor(node, (&[], 0), self.meter)?, Some(false));
        while let Some(edge) = self.expander.next(&mut cursor, self.meter)? {
            match self.truth(inner, edge.to, self.share(work, end))? {
                Some(true) => {
                    self.illustrate(formula, &[(cursor, Some(edge))], None);
                    return Ok(Some(true));
                }
                Some(false) => {}
                None => so_far = None,
            }
            if self.meter.done() > end {
                return Ok(None);
            }
        }
        Ok(so_far)
    }

    /// A path-based search for components (Gabow 2000). Every open state leads back to the path, so
    /// all are true once the path succeeds; a component that closes has no way to success.
    fn until(
        &mut self,
        formula: FormulaId,
        (left, right, is_weak): (FormulaId, FormulaId, bool),
        start: Node,
        work: usize,
    ) -> Result<Option<bool>, Stopped> {
        let hint = self.hints[formula].clone();
        let end = self.meter.done() + work + hint.len() * self.expander.state_cost();
        let mut path = Vec::<(Cursor, Option<Edge>)>::new();
        let (mut open, mut roots) = (Vec::new(), Vec::new());
        // Falls to `None` for good at the first state about which something is not known.
        let mut failure = Some(false);
        let mut arrival = Some(start);
        let truth = loop {
            if let Some(node) = arrival.take() {
                let mut mark = self.mark(formula, node);
                if mark == Mark::UNVISITED {
                    let arrived = self.truth(right, node, self.share(work, end))?;
                    let stays =
                        if arrived == Some(true) { None } else { self.truth(left, node, self.share(work, end))? };
                    if arrived == Some(true)
                        || stays == Some(true) && is_weak && self.expander.is_end(node, self.meter)?
                    {
                        mark = Mark::TRUE;
                    } else if stays == Some(true) {
                        failure = failure.and(arrived);
                        self.set(formula, node, Mark(open.len() as u32));
                        roots.push(open.len());
                        open.push(node);
                        reserve(&mut path, 1, self.meter.budget)?;
                        let used = path.last().map_or(0, |(parent, _)| parent.hinted());
                        path.push((self.expander.cursor(node, (&hint, used), self.meter)?, None));
                        continue;
                    } else {
                        mark = Mark::of(stays.and(arrived));
                    }
                    self.set(formula, node, mark);
                }
                if mark == Mark::TRUE || mark.is_open() && is_weak {
                    self.illustrate(formula, &path, mark.is_open().then_some(node));
                    break Some(true);
                } else if mark.is_open() {
                    while roots.pop_if(|root| *root > mark.0 as usize).is_some() {}
                } else {
                    failure = failure.and(mark.truth());
                }
            }
            let Some((cursor, edge)) = path.last_mut() else { break failure };
            if self.meter.done() > end {
                break (is_weak && start == ROOT && self.pumps(formula, left, &path)).then_some(true);
            }
            *edge = self.expander.next(cursor, self.meter)?;
            arrival = edge.map(|edge| edge.to);
            if arrival.is_none() {
                let position = self.mark(formula, cursor.node).0 as usize;
                path.pop();
                if roots.pop_if(|root| *root == position).is_some() {
                    open.drain(position..).for_each(|node| self.set(formula, node, Mark::of(failure)));
                }
            }
        };
        // A pump says nothing of the states beyond it.
        let truth_of_open = if self.meter.done() > end { None } else { truth };
        open.into_iter().for_each(|node| self.set(formula, node, Mark::of(truth_of_open)));
        Ok(truth)
    }

    fn run(&self, path: &[(Cursor, Option<Edge>)]) -> Vec<Step> {
        path.iter().filter_map(|&(cursor, edge)| Some(self.expander.space.step(cursor.node, edge?))).collect()
    }

    /// Keeps the path of the outermost formula. It ends in a cycle if it has come back to a state.
    fn illustrate(&mut self, formula: FormulaId, path: &[(Cursor, Option<Edge>)], return_to: Option<Node>) {
        if formula == self.shown {
            let (stem, cycle) =
                path.split_at(path.iter().take_while(|(cursor, _)| Some(cursor.node) != return_to).count());
            self.illustration = Some(Witness { cycle: self.run(cycle), ..Witness::of_steps(self.run(stem)) });
        }
    }

    /// Whether the start of the path has a stretch that can be repeated for ever within a condition.
    /// The replay of an LTL formula is the judge.
    fn pumps(&mut self, formula: FormulaId, left: FormulaId, path: &[(Cursor, Option<Edge>)]) -> bool {
        let Formula::State(condition) = &self.formulas[left] else { return false };
        let escapes = Ltl::Eventually(Box::new(Ltl::State(!condition.clone())));
        let query =
            LtlQuery { formula: escapes, fairness: Fairness::None, fair_choice: false, after_first_step: false };
        let stem = Witness::of_steps(self.run(&path[..LONGEST_STEM.min(path.len() - 1)]));
        let (network, parameters) = (self.instance.network, self.instance.parameters.to_vec());
        runs::offer_pump(network, &Witness { parameters, ..stem }, None, |lasso| {
            let is_endless = breaks_formula(network, &query, &lasso).is_ok();
            if is_endless && formula == self.shown {
                self.illustration = Some(lasso);
            }
            is_endless
        })
    }
}
