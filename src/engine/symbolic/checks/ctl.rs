//! CTL, by fixed points within the reachable states, and the run that shows a verdict as far as one can.

use itertools::Itertools;

use super::product::Product;
use super::{Answering, Report};
use crate::engine::symbolic::diagram::{Halt, Set, State};
use crate::engine::symbolic::space::{Relation, Run, Space};
use crate::model::trace::Witness;
use crate::model::{Condition, Ctl, Paths, Step};

/// A formula in existential operators, with the states where it is true.
struct Labelled {
    states: Set,
    shape: Shape,
}

enum Shape {
    State,
    Not(Box<Labelled>),
    /// A conjunction if the flag is set, and else a disjunction.
    Join(bool, Vec<Labelled>),
    Next(Box<Labelled>),
    /// The states that the path may pass through, and its goal.
    Until(Set, Box<Labelled>),
    Always,
}

impl Labelled {
    fn is_temporal(&self) -> bool {
        match &self.shape {
            Shape::State => false,
            Shape::Not(inner) => inner.is_temporal(),
            Shape::Join(_, parts) => parts.iter().any(Self::is_temporal),
            Shape::Next(_) | Shape::Until(..) | Shape::Always => true,
        }
    }
}

struct Labeller<'a, 'b> {
    space: &'b mut Space<'a>,
    reachable: &'b Set,
    steps: Relation,
}

pub fn decide(answering: &mut Answering, report: Report, formula: &Ctl) -> Result<(), Halt> {
    let Answering { space, reachable } = answering;
    let mut labeller = Labeller { steps: space.steps.clone(), space, reachable };
    let labelled = labeller.label(&formula.simplified())?;
    let start = labeller.space.start.clone();
    let holds = labeller.space.forest.contains(&labelled.states, &start);
    let mut stem = Vec::new();
    let cycle = labeller.illustrate(&labelled, holds, start, &mut stem)?;
    let run = cycle.map(|cycle| Witness { cycle, ..Witness::of_steps(stem) });
    report.ledger.decided(report.index, holds, run, space.work());
    Ok(())
}

impl Labeller<'_, '_> {
    fn label(&mut self, formula: &Ctl) -> Result<Labelled, Halt> {
        match formula {
            Ctl::State(condition) => {
                Ok(Labelled { states: self.space.satisfying(self.reachable, condition, None)?, shape: Shape::State })
            }
            Ctl::Not(inner) => self.label_not(inner),
            Ctl::All(parts) | Ctl::Any(parts) => {
                let parts = parts.iter().map(|part| self.label(part)).try_collect()?;
                self.join(matches!(formula, Ctl::All(_)), parts)
            }
            Ctl::Next(Paths::Some, inner) => self.label(inner).and_then(|inner| self.next(inner)),
            Ctl::Eventually(Paths::Some, goal) => self.label(goal).and_then(|goal| self.until(self.reachable, goal)),
            Ctl::Always(Paths::Some, inner) => self.label(inner).and_then(|inner| self.always(inner.states)),
            Ctl::Until(Paths::Some, left, right) => {
                let (left, right) = (self.label(left)?, self.label(right)?);
                self.until(&left.states, right)
            }
            Ctl::Next(Paths::All, inner) | Ctl::Eventually(Paths::All, inner) | Ctl::Always(Paths::All, inner) => {
                let opposite = self.label_not(inner)?;
                let exception = match formula {
                    Ctl::Next(..) => self.next(opposite)?,
                    Ctl::Eventually(..) => self.always(opposite.states)?,
                    _ => self.until(self.reachable, opposite)?,
                };
                self.not(exception)
            }
            Ctl::Until(Paths::All, left, right) => {
                let (broken, waiting) = (self.label_not(left)?, self.label_not(right)?.states);
                let states = self.space.forest.intersection(&broken.states, &waiting)?;
                let exceptions =
                    vec![self.until(&waiting, Labelled { states, shape: Shape::State })?, self.always(waiting)?];
                let exception = self.join(false, exceptions)?;
                self.not(exception)
            }
        }
    }

    fn label_not(&mut self, formula: &Ctl) -> Result<Labelled, Halt> {
        self.label(formula).and_then(|inner| self.not(inner))
    }

    fn not(&mut self, inner: Labelled) -> Result<Labelled, Halt> {
        Ok(Labelled {
            states: self.space.forest.difference(self.reachable, &inner.states)?,
            shape: Shape::Not(inner.into()),
        })
    }

    fn join(&mut self, is_conjunction: bool, parts: Vec<Labelled>) -> Result<Labelled, Halt> {
        let (forest, mut sets) = (&mut self.space.forest, parts.iter().map(|part| &part.states));
        let states = if is_conjunction {
            sets.try_fold(self.reachable.clone(), |so_far, set| forest.intersection(&so_far, set))?
        } else {
            sets.try_fold(Set::empty(), |so_far, set| forest.union(&so_far, set))?
        };
        Ok(Labelled { states, shape: Shape::Join(is_conjunction, parts) })
    }

    fn next(&mut self, inner: Labelled) -> Result<Labelled, Halt> {
        let states = self.space.forest.preimage(&inner.states, self.steps.step, self.reachable)?;
        Ok(Labelled { states, shape: Shape::Next(inner.into()) })
    }

    fn until(&mut self, left: &Set, goal: Labelled) -> Result<Labelled, Halt> {
        let care = self.space.forest.union(left, &goal.states)?;
        Ok(Labelled {
            states: self.space.backward(&goal.states, &self.steps, &care)?,
            shape: Shape::Until(care, goal.into()),
        })
    }

    /// A path that ends within the set stays in it too. Saturation finds those, and the rest is trimmed.
    fn always(&mut self, set: Set) -> Result<Labelled, Halt> {
        let ended = self.space.satisfying(&set, &Condition::ended(), None)?;
        let ending = self.space.backward(&ended, &self.steps, &set)?;
        let others = self.space.forest.difference(&set, &ending)?;
        let endless = Product::plain(&self.steps).fair_part(self.space, vec![others], &[])?;
        Ok(Labelled { states: self.space.forest.union(&ending, &endless[0])?, shape: Shape::Always })
    }

    /// Extends a run to show why the formula has this truth value in a state. It returns the run's
    /// cycle, which may be empty, or `None` if the reason rests on every path.
    fn illustrate(
        &mut self,
        formula: &Labelled,
        truth: bool,
        state: State,
        stem: &mut Vec<Step>,
    ) -> Result<Option<Vec<Step>>, Halt> {
        let (run, rest) = match (&formula.shape, truth) {
            (Shape::Not(inner), _) => return self.illustrate(inner, !truth, state, stem),
            (Shape::Join(is_conjunction, parts), _) => {
                let part = if *is_conjunction == truth {
                    parts.iter().filter(|part| part.is_temporal()).exactly_one().ok()
                } else {
                    let reasons = parts.iter().filter(|part| self.space.forest.contains(&part.states, &state) == truth);
                    reasons.min_by_key(|part| part.is_temporal())
                };
                return part.map_or(Ok(None), |part| self.illustrate(part, truth, state, stem));
            }
            (Shape::Next(inner), true) => (self.space.first_step(&state, &self.steps, &inner.states)?, inner),
            (Shape::Until(care, goal), true) => {
                (self.run_to(&state, care, &goal.states)?.expect("the labels promise a path"), goal)
            }
            (Shape::Always, true) => return self.stay(&formula.states, state, stem).map(Some),
            _ => return Ok(None),
        };
        stem.extend(run.steps);
        Ok(Some(self.illustrate(rest, true, run.end, stem)?.unwrap_or_default()))
    }

    fn run_to(&mut self, state: &[u32], care: &Set, goal: &Set) -> Result<Option<Run>, Halt> {
        let start = self.space.forest.singleton(state)?;
        let care = if care == self.reachable { &Set::anything() } else { care };
        let reached = self.space.forward(&start, &self.steps, care)?;
        let goal = self.space.forest.intersection(goal, &reached)?;
        if goal.is_empty() { Ok(None) } else { self.space.run(&start, &self.steps, care, &goal).map(Some) }
    }

    /// A maximal path within a set, each of whose states has one.
    fn stay(&mut self, set: &Set, state: State, stem: &mut Vec<Step>) -> Result<Vec<Step>, Halt> {
        let ended = self.space.satisfying(set, &Condition::ended(), None)?;
        if let Some(run) = self.run_to(&state, set, &ended)? {
            stem.extend(run.steps);
            return Ok(Vec::new());
        }
        let region = vec![set.clone()];
        let [steps, cycle] = Product::plain(&self.steps).lasso(self.space, &(0, state), &region, &region, &[])?;
        stem.extend(steps);
        Ok(cycle)
    }
}
