//! Checks with intervals, counts or a lasso end, decided on the shared state graph.

mod phases;
mod search;
mod witness;

use super::graph::{Assumption, Cycles, Graph, ProductGraph};
use super::instance::{FIRST_ROUND, Instance, Task};
use super::reachability::MOST_OFFERS;
use crate::engine::Meter;
use crate::engine::Stopped;
use crate::model::trace::Witness;
use crate::model::{Condition, EventSet, Interval, Linear, Query, Scenario};
use search::{INFINITE, RunId, Search};

/// A run with repetitions that has no more steps than this is looked for again, step by step.
/// A longer one is easier to read with its repetitions than a shortest one is without them.
const SHORT_RUN: i128 = 100;
/// Where tracked sums take infinitely many values, a witness is looked for among so many runs.
const MOST_ENDLESS_RUNS: usize = 1 << 21;
const ENDLESS: &str = "the counts in the condition have no bound either way, so the search cannot be complete";

/// The searches for one check's scenarios.
pub struct Scenarios<'a> {
    index: usize,
    objective: Option<&'a Linear>,
    /// Those that are not complete.
    searches: Vec<Attempt<'a>>,
    work: usize,
    offers: usize,
    best: Option<i128>,
    /// Whether a search was abandoned.
    is_partial: bool,
}

struct Attempt<'a> {
    scenario: usize,
    search: Search<'a>,
    /// Whether the limits of its tracked sums have been measured on the state graph.
    is_measured: bool,
}

impl<'a> Scenarios<'a> {
    pub fn new(index: usize, query: &'a Query) -> Self {
        let objective = if let Query::Bound(bound) = query { Some(&bound.objective) } else { None };
        let attempt = |(number, scenario)| {
            let search = Search::new(scenario, objective, phases::phases(scenario, objective));
            Attempt { scenario: number, search, is_measured: false }
        };
        let searches = query.scenarios().iter().enumerate().map(attempt).collect();
        Self { index, objective, searches, work: FIRST_ROUND, offers: 0, best: None, is_partial: false }
    }

    fn wants_more(&self, instance: &Instance) -> bool {
        self.offers < MOST_OFFERS && instance.ledger.is_open(self.index)
    }

    /// Takes one search a round further, and says whether it has more to do.
    fn step_search(
        &mut self,
        attempt: &mut Attempt<'a>,
        graph: &mut Graph,
        instance: &Instance,
    ) -> Result<bool, Stopped> {
        let meter = &instance.meter;
        let end = meter.done() + self.work;
        while meter.done() < end && !attempt.search.is_complete && attempt.search.best != Some(INFINITE) {
            let outcome = attempt.search.run(graph, end - meter.done(), meter);
            for run in std::mem::take(&mut attempt.search.finds) {
                self.report(attempt, run, graph, instance);
            }
            outcome?;
            if !self.wants_more(instance) {
                return Ok(false);
            }
        }
        self.report_lassos(attempt, graph, instance)?;
        if attempt.search.is_complete || attempt.search.best == Some(INFINITE) {
            return Ok(false);
        }
        if !attempt.is_measured && attempt.search.keys.len() > 2 * attempt.search.phases.len() * graph.states() {
            measure(attempt, self.objective, graph, self.work, meter)?;
        }
        let mut tracked = attempt.search.phases.iter().flat_map(|phase| &phase.tracked);
        if attempt.is_measured && !tracked.all(phases::CountSum::is_finite) {
            instance.remark(self.index, ENDLESS.into(), graph.states());
            self.is_partial |= attempt.search.records.len() > MOST_ENDLESS_RUNS;
            return Ok(attempt.search.records.len() <= MOST_ENDLESS_RUNS);
        }
        Ok(true)
    }

    fn report(&mut self, attempt: &Attempt, run: RunId, graph: &mut Graph, instance: &Instance) {
        if !self.wants_more(instance) {
            return;
        }
        let search = &attempt.search;
        let mut witness = search.witness(graph, run, search.best == Some(INFINITE));
        if self.objective.is_some() {
            self.best = search.best;
            if witness.cycle.is_empty() && instance.propose_pump(self.index, &witness, self.objective, graph.states()) {
                return;
            }
        } else {
            if self.offers == 0 && !search.pumps.is_empty() && witness.length() <= SHORT_RUN {
                let shorter = shortest_run(search.scenario, witness.length(), graph, 64 * FIRST_ROUND, &instance.meter);
                witness = shorter.ok().flatten().unwrap_or(witness);
            }
            self.offers += 1;
        }
        instance.offer(self.index, Witness { scenario: attempt.scenario, ..witness }, graph.states());
    }

    fn report_lassos(&mut self, attempt: &Attempt, graph: &Graph, instance: &Instance) -> Result<(), Stopped> {
        let search = &attempt.search;
        let Some(lasso) = &search.scenario.lasso else { return Ok(()) };
        let stem = |key: u32| Witness {
            scenario: attempt.scenario,
            ..search.witness(graph, search.visits[key as usize].first, false)
        };
        let looping = &search.digraph().expanded;
        let mut cycles =
            Cycles::new(search, &graph.digraph, Assumption::of(lasso.fairness, instance.network), &instance.meter)?;
        for members in cycles.fair_sets(looping)? {
            for &start in &members {
                if !self.wants_more(instance) {
                    return Ok(());
                }
                self.offers += 1;
                let cycle = search.steps(&graph.space, &cycles.tour(&members, start)?);
                instance.offer(self.index, Witness { cycle, ..stem(start) }, graph.states());
            }
        }
        if !search.is_complete && self.wants_more(instance) {
            // Where counters or sums only grow there is no cycle to find, but a run may show one.
            let samples = (0..looping.len().max(1).ilog2()).map(|power| looping[(2 << power) - 1]);
            let grows = |key| instance.propose_pump(self.index, &stem(key), None, graph.states());
            self.offers += usize::from(samples.take(12).any(grows));
        }
        Ok(())
    }
}

impl<'a> Task<'a> for Scenarios<'a> {
    fn checks(&self) -> Vec<usize> {
        vec![self.index]
    }

    fn advance(&mut self, graph: &mut Graph<'a>, instance: &Instance<'a>) -> Result<bool, Stopped> {
        for mut attempt in std::mem::take(&mut self.searches) {
            if self.wants_more(instance) && self.step_search(&mut attempt, graph, instance)? {
                self.searches.push(attempt);
            }
        }
        self.work *= 2;
        let is_exact = self.offers == 0 && !self.is_partial && self.best != Some(INFINITE);
        if self.searches.is_empty() && is_exact && instance.ledger.is_open(self.index) {
            instance.exhausted(self.index, self.best, graph.states());
        }
        Ok(!self.searches.is_empty())
    }
}

/// A shortest run that fits a finite scenario, if one has fewer than so many steps. It fails with
/// [`Stopped::Time`] after so much work.
pub fn shortest_run(
    scenario: &Scenario,
    length: i128,
    graph: &mut Graph,
    work: usize,
    meter: &Meter,
) -> Result<Option<Witness>, Stopped> {
    let end = meter.done().saturating_add(work);
    let mut search = Search::new(scenario, None, phases::phases(scenario, None));
    search.accelerates = false;
    while search.finds.is_empty() && !search.is_complete && i128::from(search.depth) <= length {
        if meter.done() > end {
            return Err(Stopped::Time);
        }
        search.run(graph, FIRST_ROUND / 4, meter)?;
    }
    Ok(search.finds.first().map(|&run| search.witness(graph, run, false)).filter(|found| found.length() < length))
}

/// Limits the tracked sums by how far they can rise and fall on the state graph, and starts the
/// search again if that helps. Does nothing if the graph is too large for so much work.
fn measure(
    attempt: &mut Attempt,
    objective: Option<&Linear>,
    graph: &mut Graph,
    work: usize,
    meter: &Meter,
) -> Result<(), Stopped> {
    let (scenario, mut phases) = (attempt.search.scenario, attempt.search.phases.clone());
    let mut helps = false;
    for phase in &mut phases {
        let interval = &scenario.intervals[phase.interval];
        let never_last = |&event: &_| interval.last.as_ref().is_none_or(|last| !last.contains(event));
        let without: EventSet = interval.without.iter().filter(never_last).collect();
        let anywhere = Interval::reaching(Condition::TRUE);
        let part = Scenario { intervals: vec![anywhere.clone(), Interval { without, ..anywhere }], lasso: None };
        for sum in phase.tracked.iter_mut().filter(|sum| !sum.is_finite()) {
            let limited = sum.limit(|objective| {
                let mut search = Search::new(&part, Some(objective), phases::phases(&part, Some(objective)));
                search.run(graph, work, meter).map_err(Some)?;
                match search.best {
                    Some(INFINITE) => Ok(None),
                    best if search.is_complete => Ok(best),
                    _ => Err(None),
                }
            });
            if let Err(cause) = limited {
                return cause.map_or(Ok(()), Err);
            }
            helps |= sum.is_finite();
        }
    }
    attempt.is_measured = true;
    if helps {
        attempt.search = Search::new(scenario, objective, phases);
    }
    Ok(())
}
