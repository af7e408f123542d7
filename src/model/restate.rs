//! Restates a temporal formula as scenarios, where it has one of the shapes that they can express.
//!
//! The scenarios are the runs that break the formula. They cover the runs that end, whose last
//! state goes on for ever with no event.

use itertools::{Either, Itertools};

use super::leaving::leaving;
use super::{
    Condition, Ctl, EventSet, Fairness, Interval, Lasso, Ltl, LtlQuery, Network, Paths, Query, Scenario, Start,
};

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
    fairness: Fairness,
    after_first_step: bool,
}

impl Restating<'_> {
    /// The runs of which a simplified formula is true.
    fn runs(&self, formula: &Ltl) -> Option<Vec<Scenario>> {
        let endless = |recurring| Scenario {
            lasso: Some(Lasso { recurring, ..self.avoiding(EventSet::default()) }),
            ..Scenario::reaching(Condition::TRUE)
        };
        match formula {
            Ltl::State(Condition::All(parts)) if parts.is_empty() => {
                Some(vec![Scenario::reaching(Condition::ended()), endless(None)])
            }
            Ltl::Any(parts) => Some(parts.iter().map(|part| self.runs(part)).collect::<Option<Vec<_>>>()?.concat()),
            Ltl::Eventually(inner) => self.runs_with(inner),
            Ltl::Always(inner) if let Ltl::Eventually(recurring) = &**inner => match &**recurring {
                Ltl::Event(events) => Some(vec![endless(Some(events.clone()))]),
                _ => None,
            },
            _ => self.runs_from(formula, Self::starts),
        }
    }

    /// The runs with a position where the formula is true.
    fn runs_with(&self, formula: &Ltl) -> Option<Vec<Scenario>> {
        match formula {
            Ltl::Any(parts) => {
                Some(parts.iter().map(|part| self.runs_with(part)).collect::<Option<Vec<_>>>()?.concat())
            }
            Ltl::Always(inner) => Some(self.endings(Interval::reaching(Condition::TRUE), &lasting_case(inner)?)),
            _ => self.runs_from(formula, Self::arrivals),
        }
    }

    /// The runs on which `now && []kept`, or one of the two, is true where an opening stops.
    fn runs_from(&self, formula: &Ltl, openings: fn(&Self, &Case) -> Vec<Interval>) -> Option<Vec<Scenario>> {
        let parts = if let Ltl::All(parts) = formula { parts.as_slice() } else { std::slice::from_ref(formula) };
        let (kept, now): (Vec<_>, Vec<_>) = parts.iter().partition_map(|part| match part {
            Ltl::Always(inner) => Either::Left((**inner).clone()),
            other => Either::Right(other.clone()),
        });
        let now = cases(&Ltl::All(now))?.into_iter().filter(|case| case.condition != Condition::FALSE);
        if kept.is_empty() {
            let intervals = now.flat_map(|case| openings(self, &case));
            return Some(intervals.map(|interval| Scenario { intervals: vec![interval], lasso: None }).collect());
        }
        let kept = lasting_case(&Ltl::All(kept))?;
        let except = kept.except.iter().chain(leaving(self.network, &kept.condition)?).collect();
        let rest = Case { except, ..Case::any_step(Condition::TRUE) };
        let firsts = now.flat_map(|case| openings(self, &case.and(&kept)));
        Some(firsts.flat_map(|first| self.endings(first, &rest)).collect())
    }

    fn without_steps(&self, condition: Condition) -> Interval {
        Interval { without: self.network.event_ids().collect(), last: None, condition }
    }

    /// The intervals that stop at position 0, if it is of this case.
    fn starts(&self, case: &Case) -> Vec<Interval> {
        let stepless = |condition| case.among.is_none().then(|| self.without_steps(condition));
        if !self.after_first_step {
            return stepless(case.condition.clone()).into_iter().collect();
        }
        let first = Interval { last: Some(case.steps(self.network)), ..self.without_steps(case.condition.clone()) };
        [first].into_iter().chain(stepless(Condition::all([Condition::ended(), case.condition.clone()]))).collect()
    }

    /// The intervals that stop at a position of this case.
    fn arrivals(&self, case: &Case) -> Vec<Interval> {
        let here = Interval::reaching(case.condition.clone());
        let may_be_stepless = case.among.is_none();
        let misses_start = || !self.network.has_parameters() && !case.condition.holds(&Start::new(self.network));
        if may_be_stepless && case.except.is_empty() && (!self.after_first_step || misses_start()) {
            return vec![here];
        }
        let mut intervals = vec![Interval { last: Some(case.steps(self.network)), ..here }];
        if may_be_stepless {
            intervals.push(Interval::reaching(Condition::all([Condition::ended(), case.condition.clone()])));
        }
        if may_be_stepless && !self.after_first_step {
            intervals.push(self.without_steps(case.condition.clone()));
        }
        intervals
    }

    /// The runs that after `first` avoid the case's events, and at last keep to its condition.
    fn endings(&self, first: Interval, case: &Case) -> Vec<Scenario> {
        let lasso = Lasso { eventually_always: case.condition.clone(), ..self.avoiding(case.except.clone()) };
        let scenario = |condition, lasso| {
            let last = Interval { without: case.except.clone(), last: None, condition };
            Scenario { intervals: vec![first.clone(), last], lasso }
        };
        let ended = Condition::all([Condition::ended(), case.condition.clone()]);
        vec![scenario(ended, None), scenario(Condition::TRUE, Some(lasso))]
    }

    fn avoiding(&self, without: EventSet) -> Lasso {
        Lasso { without, recurring: None, eventually_always: Condition::TRUE, fairness: self.fairness }
    }
}

/// A temporal formula as a [`Query::Never`] or a [`Query::Possibly`]. If no run fits the scenarios,
/// the two have the same verdict.
#[derive(Clone, Debug)]
pub struct Restatement {
    pub query: Query,
    /// Whether they also have the same verdict if a run fits.
    pub is_exact: bool,
}

impl Query {
    /// The scenarios of an invariant, a reachability question, a response, a recurrence and the like.
    pub fn restated(&self, network: &Network) -> Option<Restatement> {
        match self.simplified(network) {
            Self::Ltl(LtlQuery { formula, fairness, fair_choice, after_first_step }) => {
                // Scenarios know nothing of fair choice, but a run that has it is strongly fair.
                let fairness = if fair_choice { Fairness::Strong } else { fairness };
                let scenarios = Restating { network, fairness, after_first_step }.runs(&formula.negated())?;
                let is_exact = !fair_choice || scenarios.iter().all(|scenario| scenario.lasso.is_none());
                Some(Restatement { query: Self::Never(scenarios), is_exact })
            }
            Self::Ctl(Ctl::Eventually(Paths::Some, ref goal)) if let Ctl::State(condition) = &**goal => {
                // `possibly` is content with one number of copies, and a formula speaks of each.
                let is_exact = !network.has_parameters();
                Some(Restatement { query: Self::Possibly(Scenario::reaching(condition.clone())), is_exact })
            }
            Self::Ctl(formula) => {
                let restating = Restating { network, fairness: Fairness::None, after_first_step: false };
                Some(Restatement { query: Self::Never(restating.runs(&formula.linear()?.negated())?), is_exact: true })
            }
            _ => None,
        }
    }
}

impl Ctl {
    /// The LTL formula that says the same of every path, in the cases where dropping the
    /// quantifiers is known to be exact.
    fn linear(&self) -> Option<Ltl> {
        let is_state = |formula: &Self| matches!(formula, Self::State(_));
        let each = |parts: &[Self]| parts.iter().map(Self::linear).collect::<Option<_>>();
        match self {
            Self::State(condition) => Some(Ltl::State(condition.clone())),
            Self::All(parts) => each(parts).map(Ltl::All),
            Self::Any(parts) if parts.iter().filter(|part| !is_state(part)).count() <= 1 => each(parts).map(Ltl::Any),
            Self::Always(Paths::All, inner) => Some(Ltl::Always(Box::new(inner.linear()?))),
            Self::Eventually(Paths::All, inner) if is_state(inner) => Some(Ltl::Eventually(Box::new(inner.linear()?))),
            _ => None,
        }
    }
}
