//! Restates a temporal formula as scenarios, where it has one of the shapes that they can express.
//!
//! The scenarios are the runs that break the formula. They cover the runs that end, whose last
//! state goes on for ever with no event.

use itertools::Itertools;

use super::{Condition, Ctl, EventSet, Fairness, Interval, Ltl, LtlQuery, Network, Paths, Perpetual, Query, Scenario};

/// A formula about one position with more cases than this is left to the automaton.
const MOST_CASES: usize = 16;

/// The positions after certain steps where a condition is true.
#[derive(Clone)]
struct Case {
    /// If given, the step is one of these; else there may also be none.
    among: Option<EventSet>,
    except: EventSet,
    condition: Condition,
}

impl Case {
    fn any_step(condition: Condition) -> Self {
        Self { among: None, except: EventSet::default(), condition }
    }

    fn and(&self, other: &Self) -> Self {
        let among = match (&self.among, &other.among) {
            (Some(left), Some(right)) => Some(left.iter().filter(|&event| right.contains(event)).collect()),
            (left, right) => left.as_ref().or(right.as_ref()).cloned(),
        };
        let condition = Condition::all([self.condition.clone(), other.condition.clone()]);
        Self { among, except: self.except.iter().chain(other.except.iter()).collect(), condition }
    }

    fn steps(&self, network: &Network) -> EventSet {
        let fits =
            |&event: &_| !self.except.contains(event) && self.among.as_ref().is_none_or(|set| set.contains(event));
        network.event_ids().filter(fits).collect()
    }
}

/// The cases of a simplified formula without temporal operators.
fn cases(formula: &Ltl) -> Option<Vec<Case>> {
    let anywhere = Case::any_step(Condition::TRUE);
    let found = match formula {
        Ltl::State(condition) => vec![Case::any_step(condition.clone())],
        Ltl::Event(events) => vec![Case { among: Some(events.clone()), ..anywhere }],
        Ltl::Not(inner) => match &**inner {
            Ltl::Event(events) => vec![Case { except: events.clone(), ..anywhere }],
            _ => return None,
        },
        Ltl::Any(parts) => parts.iter().map(cases).collect::<Option<Vec<_>>>()?.concat(),
        Ltl::All(parts) => parts.iter().try_fold(vec![anywhere], |so_far, part| {
            let pairs = so_far.iter().cartesian_product(cases(part)?).take(MOST_CASES + 1);
            Some(pairs.map(|(left, right)| left.and(&right)).collect())
        })?,
        _ => return None,
    };
    (found.len() <= MOST_CASES).then_some(found)
}

/// The only case of a formula, if it holds at positions without a step too.
fn lasting_case(formula: &Ltl) -> Option<Case> {
    cases(formula)?.into_iter().exactly_one().ok().filter(|case| case.among.is_none())
}

struct Restating<'a> {
    network: &'a Network,
    query: &'a LtlQuery,
}

impl Restating<'_> {
    /// The runs of which a simplified formula is true.
    fn runs(&self, formula: &Ltl) -> Option<Vec<Scenario>> {
        match formula {
            Ltl::State(condition) if condition.as_constant() == Some(false) => Some(Vec::new()),
            Ltl::Any(parts) => Some(parts.iter().map(|part| self.runs(part)).collect::<Option<Vec<_>>>()?.concat()),
            Ltl::Eventually(inner) => self.runs_with(inner),
            Ltl::Always(inner) => match &**inner {
                Ltl::Eventually(recurring) => {
                    let Ltl::Event(events) = &**recurring else { return None };
                    let perpetual =
                        Perpetual { recurring: Some(events.clone()), ..self.avoiding(EventSet::default())? };
                    Some(vec![Scenario { perpetual: Some(perpetual), ..Scenario::reaching(Condition::TRUE) }])
                }
                _ => {
                    let case = lasting_case(inner).filter(|case| case.condition == Condition::TRUE)?;
                    self.endings(None, &case)
                }
            },
            _ => None,
        }
    }

    /// The runs with a position where the formula is true.
    fn runs_with(&self, formula: &Ltl) -> Option<Vec<Scenario>> {
        if let Some(cases) = cases(formula) {
            let intervals = cases.iter().flat_map(|case| self.arrivals(case));
            return Some(intervals.map(|interval| Scenario { intervals: vec![interval], perpetual: None }).collect());
        }
        match formula {
            Ltl::Any(parts) => {
                Some(parts.iter().map(|part| self.runs_with(part)).collect::<Option<Vec<_>>>()?.concat())
            }
            Ltl::Always(inner) => self.endings(Some(Interval::reaching(Condition::TRUE)), &lasting_case(inner)?),
            Ltl::All(parts) => {
                let (position, inner) = parts.iter().enumerate().find_map(|(position, part)| match part {
                    Ltl::Always(inner) => Some((position, inner)),
                    _ => None,
                })?;
                let rest = lasting_case(inner).filter(|case| case.condition == Condition::TRUE)?;
                let mut opening = parts.clone();
                opening.remove(position);
                let arrivals = cases(&Ltl::All(opening))?.into_iter().flat_map(|case| self.arrivals(&case.and(&rest)));
                Some(arrivals.map(|first| self.endings(Some(first), &rest)).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    /// The intervals that stop at a position of this case.
    fn arrivals(&self, case: &Case) -> Vec<Interval> {
        let here = Interval::reaching(case.condition.clone());
        let may_be_stepless = case.among.is_none();
        if may_be_stepless && case.except.is_empty() && !self.query.after_first_step {
            return vec![here];
        }
        let mut intervals = vec![Interval { last: Some(case.steps(self.network)), ..here.clone() }];
        if may_be_stepless {
            intervals.push(Interval::reaching(Condition::all([Condition::ended(), case.condition.clone()])));
        }
        if may_be_stepless && !self.query.after_first_step {
            intervals.push(Interval { without: self.network.event_ids().collect(), ..here });
        }
        intervals
    }

    /// The runs that after `first` avoid the case's events, and at last keep to its condition.
    fn endings(&self, first: Option<Interval>, case: &Case) -> Option<Vec<Scenario>> {
        let perpetual = Perpetual { eventually_always: case.condition.clone(), ..self.avoiding(case.except.clone())? };
        let scenario = |condition, perpetual| {
            let last = Interval { without: case.except.clone(), last: None, condition };
            Scenario { intervals: first.iter().cloned().chain([last]).collect(), perpetual }
        };
        let ended = Condition::all([Condition::ended(), case.condition.clone()]);
        Some(vec![scenario(ended, None), scenario(Condition::TRUE, Some(perpetual))])
    }

    /// Scenarios know nothing of fair choice, which matters only to infinite runs.
    fn avoiding(&self, without: EventSet) -> Option<Perpetual> {
        let (eventually_always, fairness) = (Condition::TRUE, self.query.fairness);
        (!self.query.fair_choice).then_some(Perpetual { without, recurring: None, eventually_always, fairness })
    }
}

impl LtlQuery {
    /// The equivalent [`Query::Never`], for an invariant, a response, a recurrence and the like.
    pub fn restated(&self, network: &Network) -> Option<Query> {
        Restating { network, query: self }.runs(&self.formula.negated()).map(Query::Never)
    }
}

impl Ctl {
    /// The equivalent [`Query::Never`] or [`Query::Possibly`], for `AG c`, `EF c` and `AG AF c`.
    pub fn restated(&self, network: &Network) -> Option<Query> {
        match self.simplified() {
            Self::Eventually(Paths::Some, inner) => match *inner {
                Self::State(condition) => Some(Query::Possibly(Scenario::reaching(condition))),
                _ => None,
            },
            universal => {
                let formula = universal.linear()?;
                LtlQuery { formula, fairness: Fairness::None, fair_choice: false, after_first_step: false }
                    .restated(network)
            }
        }
    }

    /// The LTL formula that says the same of every path, in the cases where dropping the
    /// quantifiers is known to be exact.
    fn linear(&self) -> Option<Ltl> {
        match self {
            Self::State(condition) => Some(Ltl::State(condition.clone())),
            Self::All(parts) => parts.iter().map(Self::linear).collect::<Option<_>>().map(Ltl::All),
            Self::Always(Paths::All, inner) => Some(Ltl::Always(Box::new(inner.linear()?))),
            Self::Eventually(Paths::All, inner) if matches!(**inner, Self::State(_)) => {
                Some(Ltl::Eventually(Box::new(inner.linear()?)))
            }
            _ => None,
        }
    }
}
