//! A query as a list of cases, and each case as a program.
//!
//! A run that fits a scenario either has no step to ERROR, or has one as its very last step. In the
//! second case all later intervals are empty. Together the cases cover every fitting run, so if
//! none of their programs has a solution there is no such run.

use std::sync::Arc;

use itertools::Itertools;

use super::conditions::Reading;
use super::stretch::Stretch;
use super::{Cut, Incidence, Segment, SegmentKind};
use crate::kernel::ilp::{Formula, Origin, Program, Scaled, Var};
use crate::model::{Condition, Fairness, Feature, Interval, Lasso, Linear, Network, Progress, Query, Scenario};

/// No case is cut more often than this.
pub const MOST_CUTS: usize = 32;

/// How the runs of a case end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseKind {
    /// Without ERROR.
    ErrorFree,
    /// The last step of this interval leads to ERROR.
    Failing(usize),
    /// In a cycle that raises a bound's objective. It is never needed for a proof.
    Pumping,
}

/// Some of the runs that a query asks about.
#[derive(Clone, Debug)]
pub struct Case {
    /// The scenario's position in the query.
    pub number: usize,
    pub scenario: Arc<Scenario>,
    pub kind: CaseKind,
    pub objective: Option<Linear>,
    cuts: Vec<Cut>,
    /// By interval, the steps before its closing one.
    stretches: Vec<Stretch>,
}

impl Case {
    /// The cuts that were made, in order. They change the program, but not the runs that it covers.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// Makes a cut. Returns false if its segment is no stretch of steps, or there are too many.
    pub fn cut(&mut self, cut: Cut) -> bool {
        let mut position = cut.segment;
        for (stretch, interval) in self.stretches.iter_mut().zip(&self.scenario.intervals) {
            if position < stretch.segments() {
                let is_made = self.cuts.len() < MOST_CUTS && stretch.cut(position, &cut);
                if is_made {
                    self.cuts.push(cut);
                }
                return is_made;
            }
            let Some(rest) = position.checked_sub(stretch.segments() + usize::from(interval.last.is_some())) else {
                break;
            };
            position = rest;
        }
        false
    }

    /// Whether a run of this case still fits if it stops as soon as its last condition is true.
    pub fn may_be_shortest(&self) -> bool {
        self.kind == CaseKind::ErrorFree
            && self.objective.is_none()
            && self.scenario.lasso.is_none()
            && self.scenario.intervals.last().is_some_and(|interval| interval.last.is_none())
    }
}

/// The cases of a query, or `None` for a temporal formula that cannot be restated as scenarios.
pub fn cases(network: &Network, query: &Query) -> Option<Vec<Case>> {
    let (scenarios, objective) = match query {
        Query::Never(_) | Query::Possibly(_) => (query.scenarios().to_vec(), None),
        Query::Bound(bound) => (vec![bound.scenario.clone()], Some(&bound.objective)),
        Query::Progress(progress) => (stalls(progress), None),
        Query::Global(_) => return None,
        Query::Ltl(_) | Query::Ctl(_) => return cases(network, &query.restated(network)?.query),
    };
    for feature in network.features() {
        // A new feature must be encoded or refused here, and then be weighed in each lemma.
        let (Feature::Priority | Feature::Parameters | Feature::Guards | Feature::Transfers | Feature::Actions) =
            feature;
    }
    let can_fail = network.can_fail();
    let mut cases = Vec::new();
    for (number, scenario) in scenarios.into_iter().map(Arc::new).enumerate() {
        let intervals = &scenario.intervals;
        let last_closed = intervals.iter().rposition(|interval| interval.last.is_some()).unwrap_or(0);
        let failing = (last_closed..intervals.len()).filter(|&failing| {
            can_fail
                && scenario.lasso.is_none()
                && intervals[failing..].iter().all(|interval| after_error(&interval.condition) != Condition::FALSE)
        });
        let not_failed = |atom: &Condition| if *atom == Condition::Failed { Condition::FALSE } else { atom.clone() };
        let may_be_error_free =
            intervals.iter().all(|interval| interval.condition.map_atoms(&mut { not_failed }) != Condition::FALSE);
        for kind in may_be_error_free.then_some(CaseKind::ErrorFree).into_iter().chain(failing.map(CaseKind::Failing)) {
            let stretches = vec![Stretch::Whole; intervals.len()];
            let (scenario, objective) = (Arc::clone(&scenario), objective.cloned());
            cases.push(Case { number, scenario, kind, objective, cuts: Vec::new(), stretches });
        }
    }
    Some(cases)
}

/// Runs of which one exists wherever a progress property fails. A terminal component is a state
/// where runs end, or can be toured for ever by a run that is strongly fair.
fn stalls(progress: &Progress) -> Vec<Scenario> {
    let ends = progress.trigger.is_none().then(|| Scenario::reaching(Condition::ended()));
    let tours = progress.required.iter().map(|without| Scenario {
        intervals: vec![
            Interval::reaching(Condition::TRUE),
            Interval { without: without.clone(), last: None, condition: Condition::TRUE },
        ],
        lasso: Some(Lasso {
            without: without.clone(),
            recurring: progress.trigger.clone(),
            eventually_always: Condition::TRUE,
            fairness: Fairness::Strong,
        }),
    });
    ends.into_iter().chain(tours).collect()
}

/// What is left of a condition once the run has reached ERROR: its comparisons.
pub fn after_error(condition: &Condition) -> Condition {
    condition.map_atoms(&mut |atom| match atom {
        Condition::NonNegative(_) => atom.clone(),
        _ => Condition::constant(*atom == Condition::Failed),
    })
}

/// The program of a case, with the meaning of its variables.
#[derive(Clone, Debug)]
pub struct Encoding {
    pub incidence: Arc<Incidence>,
    pub program: Program,
    /// The tokens in each place, at the start and after each segment.
    pub points: Vec<Vec<Var>>,
    pub segments: Vec<Segment>,
    /// By event, whether it is the step to ERROR; empty if no condition cares which it is.
    pub failing_event: Vec<Var>,
    pub objective: Option<Scaled>,
    /// How many prefixes of segments have equations of their own.
    pub prefixes: usize,
    /// What is known to be true at every point.
    pub assumed: Vec<Condition>,
}

impl Encoding {
    /// The initial state alone.
    fn of_start(incidence: Arc<Incidence>) -> Self {
        let mut encoding = Self {
            incidence,
            program: Program::default(),
            points: Vec::new(),
            segments: Vec::new(),
            failing_event: Vec::new(),
            objective: None,
            prefixes: 0,
            assumed: Vec::new(),
        };
        encoding.add_start();
        encoding
    }

    /// All finite runs without ERROR, as one segment.
    pub fn of_runs(incidence: Arc<Incidence>) -> Self {
        let mut encoding = Self::of_start(incidence);
        encoding.add_segment(SegmentKind::Run, 0, |_| true);
        encoding
    }

    pub fn new(incidence: Arc<Incidence>, case: &Case) -> Self {
        let mut encoding = Self::of_start(incidence);
        for (position, interval) in case.scenario.intervals.iter().enumerate() {
            encoding.add_stretch(&case.stretches[position], position, &|event| !interval.without.contains(event));
            if case.kind == CaseKind::Failing(position) {
                encoding.end_in_error(case, position);
                break;
            }
            if let Some(last) = &interval.last {
                encoding.add_segment(SegmentKind::Step, position, |event| last.contains(event));
            }
            encoding.end_interval(case, position);
        }
        encoding
    }

    /// Requires at every point a condition that holds wherever a run has not failed.
    pub fn assume(&mut self, condition: Condition) {
        let flows: Vec<_> = self.segments.iter().map(|segment| segment.flows.clone()).collect();
        for (point, tokens) in self.points.clone().iter().enumerate().skip(1) {
            let at = Reading { tokens, counts: flows[..point].iter().map(Vec::as_slice).collect() };
            let formula = self.condition(&condition, &at);
            self.program.require(&formula, Origin::Refinement);
        }
        self.assumed.push(condition);
    }

    fn end_interval(&mut self, case: &Case, position: usize) {
        let interval = &case.scenario.intervals[position];
        let tokens = self.points[self.segments.len()].clone();
        let own = self.own_flows(position);
        let at = Reading { tokens: &tokens, counts: own.iter().map(Vec::as_slice).collect() };
        self.require(&interval.condition, &at);
        if position + 1 < case.scenario.intervals.len() {
            return;
        }
        // If any run fits then a shortest does, and it takes no step from where the condition is true.
        let first = self.segments.len() - own.len();
        for step in (first..self.segments.len()).filter(|_| case.may_be_shortest()) {
            if self.segments[step].kind == SegmentKind::OptionalStep {
                let before = Reading { tokens: &self.points[step].clone(), counts: at.counts[..step - first].to_vec() };
                let cases = [!self.moves(step..step + 1), !self.condition(&interval.condition, &before)];
                self.program.require(&Formula::any(cases), Origin::Refinement);
            }
        }
        match (&case.scenario.lasso, &case.objective) {
            (Some(lasso), _) => self.add_lasso(lasso, position, &at),
            (None, Some(objective)) if case.kind == CaseKind::Pumping => {
                self.add_pump(objective, position, &interval.without)
            }
            (None, objective) => self.set_objective(objective.as_ref(), &at),
        }
    }

    fn end_in_error(&mut self, case: &Case, position: usize) {
        let interval = &case.scenario.intervals[position];
        let allowed = |event| interval.may_end_with(event);
        let before = self.points[self.segments.len()].clone();
        let can_fail = self.can_fail(&allowed, &before);
        self.program.require(&can_fail, Origin::Property);

        let conditions: Vec<_> =
            case.scenario.intervals[position..].iter().map(|interval| after_error(&interval.condition)).collect();
        let comparisons = conditions.iter().flat_map(Condition::atoms).filter_map(|atom| match atom {
            Condition::NonNegative(sum) => Some(sum),
            _ => None,
        });
        let sums: Vec<_> = comparisons.chain(&case.objective).collect();
        if sums.is_empty() {
            return;
        }
        let read: Vec<_> = sums.iter().flat_map(|sum| &sum.tokens).map(|&(place, _)| place).sorted().dedup().collect();
        let (counts, after) = self.add_failing_step(&allowed, &read);
        let own = self.own_flows(position);
        let mut at = Reading { tokens: &after, counts: own.iter().chain([&counts]).map(Vec::as_slice).collect() };
        for (later, condition) in conditions.iter().enumerate() {
            if later > 0 {
                at.counts.clear();
            }
            self.require(condition, &at);
        }
        self.set_objective(case.objective.as_ref(), &at);
        self.failing_event = counts;
    }

    /// The flows of each segment of an interval.
    fn own_flows(&self, interval: usize) -> Vec<Vec<Var>> {
        let own = self.segments.iter().filter(|segment| segment.interval == interval);
        own.map(|segment| segment.flows.clone()).collect()
    }

    fn require(&mut self, condition: &Condition, at: &Reading) {
        let formula = self.condition(condition, at);
        self.program.require(&formula, Origin::Property);
    }

    fn set_objective(&mut self, objective: Option<&Linear>, at: &Reading) {
        self.objective = objective.map(|sum| {
            let scaled = self.program.sum(at.terms(sum));
            Scaled { offset: scaled.offset + i128::from(sum.constant), ..scaled }
        });
    }
}
