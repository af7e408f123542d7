//! How a search keeps track of the counts that a scenario's conditions mention.
//!
//! A condition is split into alternatives, and each is a phase of its own. In a phase, one sum for
//! which more is never worse may lead: it stays out of the state, and the search maximises it. The
//! other sums are part of the state, and stick at a value beyond which no comparison can change.

use itertools::Itertools;
use num_integer::Integer;

use crate::engine::explicit::graph::Graph;
use crate::engine::explicit::space::Node;
use crate::model::{Condition, EventId, EventSet, Linear, Scenario};

/// A condition with more alternatives than this is not split.
const MOST_ALTERNATIVES: usize = 32;

/// A weighted sum of counts.
#[derive(Clone, Debug, Default)]
pub struct CountSum {
    pub counts: Vec<(EventId, i64)>,
    /// What its comparisons add to a multiple of it, and that multiple.
    pub uses: Vec<(Linear, i64)>,
    /// Once this high, or this low, it stays.
    pub ceiling: Option<i64>,
    pub floor: Option<i64>,
}

impl CountSum {
    #[inline]
    pub fn weight(&self, event: EventId) -> i64 {
        self.counts.binary_search_by_key(&event, |&(other, _)| other).map_or(0, |found| self.counts[found].1)
    }

    /// `None` past 63 bits.
    #[inline]
    pub fn after(&self, value: i64, event: EventId) -> Option<i64> {
        if Some(value) == self.ceiling || Some(value) == self.floor {
            return Some(value);
        }
        let value = value.checked_add(self.weight(event))?;
        Some(value.clamp(self.floor.unwrap_or(i64::MIN), self.ceiling.unwrap_or(i64::MAX)))
    }

    /// Whether it takes finitely many values. A sum that cannot fall far needs no floor.
    pub fn is_finite(&self) -> bool {
        self.ceiling.is_some() || self.floor.is_some()
    }

    /// Sets the limits, given a way to bound a sum over any stretch of a run. Past `reach`, every
    /// comparison has its final truth; past that plus the greatest fall, it keeps it.
    pub fn limit<E>(&mut self, mut greatest: impl FnMut(&Linear) -> Result<Option<i128>, E>) -> Result<(), E> {
        let mut reach = 0;
        for (rest, factor) in &self.uses {
            let Some((high, low)) = greatest(rest)?.zip(greatest(&rest.negated())?) else { return Ok(()) };
            reach = reach.max(high.max(low) / i128::from(*factor).abs() + 1);
        }
        let rising = Linear { counts: self.counts.clone(), ..Linear::default() };
        self.ceiling = greatest(&rising.negated())?.and_then(|fall| i64::try_from(reach + fall).ok());
        self.floor = greatest(&rising)?.and_then(|rise| i64::try_from(-reach - rise).ok());
        Ok(())
    }
}

/// A condition over a phase's sums.
#[derive(Clone, Debug)]
pub enum SumTest {
    State(Condition),
    /// `factor * sum + rest >= 0`, where `None` is the leading sum.
    Compare {
        sum: Option<usize>,
        factor: i64,
        rest: Linear,
    },
    All(Vec<SumTest>),
    Any(Vec<SumTest>),
}

impl SumTest {
    pub fn passes(&self, graph: &Graph, node: Node, lead: i128, tracked: &[u64]) -> bool {
        match self {
            Self::State(condition) => graph.holds(node, condition),
            Self::Compare { sum, factor, rest } => {
                let value = sum.map_or(lead, |position| tracked[position].cast_signed().into());
                value.saturating_mul((*factor).into()).saturating_add(rest.value(&graph.space.view(node))) >= 0
            }
            Self::All(parts) => parts.iter().all(|part| part.passes(graph, node, lead, tracked)),
            Self::Any(parts) => parts.iter().any(|part| part.passes(graph, node, lead, tracked)),
        }
    }
}

/// One way through one interval.
#[derive(Clone, Debug)]
pub struct Phase {
    pub interval: usize,
    pub lead: CountSum,
    pub tracked: Vec<CountSum>,
    /// True where the interval may stop or, before a cycle, where the cycle may pass.
    pub test: SumTest,
}

/// The phases of each interval in turn. A bound's objective leads in the last.
pub fn phases(scenario: &Scenario, objective: Option<&Linear>) -> Vec<Phase> {
    let mut phases = Vec::new();
    for (position, interval) in scenario.intervals.iter().enumerate() {
        let is_last = position + 1 == scenario.intervals.len();
        let mut possible = interval.without.clone();
        if let Some(last) = &interval.last {
            possible = possible.iter().filter(|&event| !last.contains(event)).collect();
        }
        let phase = |condition: &Condition, may_lead| Phase::new(position, condition, &possible, may_lead);
        match (&scenario.lasso, objective) {
            (Some(lasso), _) if is_last => phases.push(phase(&lasso.eventually_always, false)),
            (_, Some(objective)) if is_last => {
                let lead = CountSum { counts: objective.counts.clone(), ..CountSum::default() };
                phases.push(Phase { lead, ..phase(&interval.condition, false) });
            }
            _ => {
                let whole = || vec![interval.condition.clone()];
                phases.extend(
                    alternatives(&interval.condition).unwrap_or_else(whole).iter().map(|part| phase(part, true)),
                );
            }
        }
    }
    phases
}

/// Conditions whose disjunction is the given one, and in which only conjunctions join counts.
fn alternatives(condition: &Condition) -> Option<Vec<Condition>> {
    let mut found = Vec::new();
    match condition {
        _ if !condition.has_counts() => found.push(condition.clone()),
        Condition::Not(inner) => return alternatives(&!(**inner).clone()),
        Condition::Any(parts) => {
            for part in parts {
                found.extend(alternatives(part)?);
            }
        }
        Condition::All(parts) => {
            found.push(Condition::TRUE);
            for part in parts {
                let pairs = found.iter().cartesian_product(alternatives(part)?).take(MOST_ALTERNATIVES + 1);
                found = pairs.map(|(left, right)| Condition::all([left.clone(), right])).collect();
            }
        }
        atom => found.push(atom.clone()),
    }
    (found.len() <= MOST_ALTERNATIVES).then_some(found)
}

/// The counts as a multiple of a sum in lowest terms whose first weight is positive.
fn factorise(counts: &[(EventId, i64)]) -> (Vec<(EventId, i64)>, i64) {
    let factor = counts.iter().fold(0, |divisor, (_, weight)| weight.gcd(&divisor)) * counts[0].1.signum();
    (counts.iter().map(|&(event, weight)| (event, weight / factor)).collect(), factor)
}

impl Phase {
    fn new(interval: usize, condition: &Condition, absent: &EventSet, may_lead: bool) -> Self {
        let condition = condition.map_atoms(&mut |atom| match atom {
            Condition::NonNegative(sum) => {
                let counts = sum.counts.iter().copied().filter(|&(event, _)| !absent.contains(event)).collect();
                Condition::at_least(Linear { counts, ..sum.clone() }, 0)
            }
            _ => atom.clone(),
        });
        let mut tracked = Vec::<CountSum>::new();
        for atom in condition.atoms() {
            if let Condition::NonNegative(sum) = atom
                && !sum.counts.is_empty()
            {
                let (counts, factor) = factorise(&sum.counts);
                let position = tracked.iter().position(|known| known.counts == counts).unwrap_or_else(|| {
                    tracked.push(CountSum { counts, ..CountSum::default() });
                    tracked.len() - 1
                });
                tracked[position].uses.push((Linear { counts: Vec::new(), ..sum.clone() }, factor));
            }
        }
        for sum in &mut tracked {
            let is_flat = |sum: &Linear| sum.tokens.is_empty() && sum.counts.iter().all(|&(_, weight)| weight < 0);
            let Ok(()) =
                sum.limit(|sum| Ok::<_, std::convert::Infallible>(is_flat(sum).then_some(sum.constant.into())));
        }
        let is_one_sided = |sum: &CountSum| may_lead && sum.uses.iter().map(|(_, factor)| factor.signum()).all_equal();
        let leader = tracked.iter().enumerate().filter(|(_, sum)| is_one_sided(sum));
        let leader = leader.max_by_key(|(_, sum)| sum.ceiling.unwrap_or(i64::MAX)).map(|(position, _)| position);
        let mut lead = leader.map(|position| tracked.remove(position)).unwrap_or_default();
        let test = compile(&condition, &tracked);
        if lead.uses.first().is_some_and(|&(_, factor)| factor < 0) {
            lead.counts.iter_mut().for_each(|(_, weight)| *weight = -*weight);
        }
        Self { interval, lead, tracked, test }
    }
}

fn compile(condition: &Condition, tracked: &[CountSum]) -> SumTest {
    let compile_all = |parts: &[Condition]| parts.iter().map(|part| compile(part, tracked)).collect();
    match condition {
        Condition::NonNegative(linear) if !linear.counts.is_empty() => {
            let (counts, factor) = factorise(&linear.counts);
            let sum = tracked.iter().position(|known| known.counts == counts);
            let factor = if sum.is_some() { factor } else { factor.abs() };
            SumTest::Compare { sum, factor, rest: Linear { counts: Vec::new(), ..linear.clone() } }
        }
        Condition::All(parts) if condition.has_counts() => SumTest::All(compile_all(parts)),
        Condition::Any(parts) if condition.has_counts() => SumTest::Any(compile_all(parts)),
        _ => SumTest::State(condition.clone()),
    }
}
