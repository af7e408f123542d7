//! Checks with intervals, counts or a lasso end, decided on the shared state graph.

mod plan;
mod search;
mod witness;

use super::Stopped;
use super::graph::{Cycles, Graph, Justice, Product};
use super::growth::propose_growth;
use super::inquiry::{FIRST_STAGE, Inquiry, Task};
use super::pace::Pace;
use super::reaching::MOST_OFFERS;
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
    searches: Vec<Hunt<'a>>,
    work: usize,
    offers: usize,
    best: Option<i128>,
    /// Whether a search was abandoned.
    is_partial: bool,
}

struct Hunt<'a> {
    scenario: usize,
    search: Search<'a>,
    /// Whether the limits of its tracked sums have been measured on the state graph.
    is_measured: bool,
}

impl<'a> Scenarios<'a> {
    pub fn new(index: usize, query: &'a Query) -> Self {
        let objective = if let Query::Bound(bound) = query { Some(&bound.objective) } else { None };
        let hunt = |(number, scenario)| {
            let search = Search::new(scenario, objective, plan::stages(scenario, objective));
            Hunt { scenario: number, search, is_measured: false }
        };
        let searches = query.scenarios().iter().enumerate().map(hunt).collect();
        Self { index, objective, searches, work: FIRST_STAGE, offers: 0, best: None, is_partial: false }
    }

    fn wants_more(&self, inquiry: &Inquiry) -> bool {
        self.offers < MOST_OFFERS && inquiry.ledger.is_open(self.index)
    }

    /// Takes one search a stage further, and says whether it has more to do.
    fn pursue(&mut self, hunt: &mut Hunt<'a>, graph: &mut Graph, inquiry: &Inquiry) -> Result<bool, Stopped> {
        let pace = &inquiry.pace;
        let end = pace.done() + self.work;
        while pace.done() < end && !hunt.search.is_complete && hunt.search.best != Some(INFINITE) {
            let outcome = hunt.search.run(graph, end - pace.done(), pace);
            for run in std::mem::take(&mut hunt.search.finds) {
                self.report(hunt, run, graph, inquiry);
            }
            outcome?;
            if !self.wants_more(inquiry) {
                return Ok(false);
            }
        }
        self.report_lassos(hunt, graph, inquiry)?;
        if hunt.search.is_complete || hunt.search.best == Some(INFINITE) {
            return Ok(false);
        }
        if !hunt.is_measured && hunt.search.keys.len() > 2 * hunt.search.stages.len() * graph.states() {
            measure(hunt, self.objective, graph, self.work, pace)?;
        }
        let mut tracked = hunt.search.stages.iter().flat_map(|stage| &stage.tracked);
        if hunt.is_measured && !tracked.all(plan::Sum::is_finite) {
            inquiry.remark(self.index, format!("{ENDLESS}; try --engine flow"), graph.states());
            self.is_partial |= hunt.search.records.len() > MOST_ENDLESS_RUNS;
            return Ok(hunt.search.records.len() <= MOST_ENDLESS_RUNS);
        }
        Ok(true)
    }

    fn report(&mut self, hunt: &Hunt, run: RunId, graph: &mut Graph, inquiry: &Inquiry) {
        if !self.wants_more(inquiry) {
            return;
        }
        let search = &hunt.search;
        let mut witness = search.witness(graph, run, search.best == Some(INFINITE));
        if self.objective.is_some() {
            self.best = search.best;
            if witness.cycle.is_empty() && propose_growth(inquiry, self.index, &witness, self.objective, graph.states())
            {
                return;
            }
        } else {
            if self.offers == 0 && !search.pumps.is_empty() {
                witness = shortest(search, &witness, graph, &inquiry.pace).unwrap_or(witness);
            }
            self.offers += 1;
        }
        inquiry.offer(self.index, Witness { scenario: hunt.scenario, ..witness }, graph.states());
    }

    fn report_lassos(&mut self, hunt: &Hunt, graph: &Graph, inquiry: &Inquiry) -> Result<(), Stopped> {
        let search = &hunt.search;
        let Some(lasso) = &search.scenario.lasso else { return Ok(()) };
        let stem = |key: u32| Witness {
            scenario: hunt.scenario,
            ..search.witness(graph, search.holders[key as usize].first, false)
        };
        let looping = &search.digraph().expanded;
        let mut cycles = Cycles::new(search, &graph.digraph, Justice::Events(lasso.fairness), &inquiry.pace)?;
        for members in cycles.fair_sets(looping)? {
            for &start in &members {
                if !self.wants_more(inquiry) {
                    return Ok(());
                }
                self.offers += 1;
                let cycle = graph.steps(search, &cycles.tour(&members, start)?);
                inquiry.offer(self.index, Witness { cycle, ..stem(start) }, graph.states());
            }
        }
        if !search.is_complete && self.wants_more(inquiry) {
            // Where counters or sums only grow there is no cycle to find, but a run may show one.
            let samples = (0..looping.len().max(1).ilog2()).map(|power| looping[(2 << power) - 1]);
            let grows = |key| propose_growth(inquiry, self.index, &stem(key), None, graph.states());
            self.offers += usize::from(samples.take(12).any(grows));
        }
        Ok(())
    }
}

impl<'a> Task<'a> for Scenarios<'a> {
    fn checks(&self) -> Vec<usize> {
        vec![self.index]
    }

    fn advance(&mut self, graph: &mut Graph<'a>, inquiry: &Inquiry<'a>) -> Result<bool, Stopped> {
        for mut hunt in std::mem::take(&mut self.searches) {
            if self.wants_more(inquiry) && self.pursue(&mut hunt, graph, inquiry)? {
                self.searches.push(hunt);
            }
        }
        self.work *= 2;
        let is_exact = self.offers == 0 && !self.is_partial && self.best != Some(INFINITE);
        if self.searches.is_empty() && is_exact && inquiry.ledger.is_open(self.index) {
            inquiry.exhausted(self.index, self.best, graph.states());
        }
        Ok(!self.searches.is_empty())
    }
}

/// A shortest run, if the one with repetitions is short and a shorter one is soon found.
fn shortest(search: &Search, known: &Witness, graph: &mut Graph, pace: &Pace) -> Option<Witness> {
    if known.length() > SHORT_RUN {
        return None;
    }
    let mut plain = Search::new(search.scenario, None, search.stages.clone());
    plain.accelerates = false;
    plain.run(graph, 64 * FIRST_STAGE, pace).ok()?;
    plain.finds.first().map(|&run| plain.witness(graph, run, false)).filter(|found| found.length() < known.length())
}

/// Limits the tracked sums by how far they can rise and fall on the state graph, and starts the
/// search again if that helps. Does nothing if the graph is too large for so much work.
fn measure(
    hunt: &mut Hunt,
    objective: Option<&Linear>,
    graph: &mut Graph,
    work: usize,
    pace: &Pace,
) -> Result<(), Stopped> {
    let (scenario, mut stages) = (hunt.search.scenario, hunt.search.stages.clone());
    let mut helps = false;
    for stage in &mut stages {
        let interval = &scenario.intervals[stage.interval];
        let never_last = |&event: &_| interval.last.as_ref().is_none_or(|last| !last.contains(event));
        let without: EventSet = interval.without.iter().filter(never_last).collect();
        let anywhere = Interval::reaching(Condition::TRUE);
        let stretch = Scenario { intervals: vec![anywhere.clone(), Interval { without, ..anywhere }], lasso: None };
        for sum in stage.tracked.iter_mut().filter(|sum| !sum.is_finite()) {
            let limited = sum.limit(|objective| {
                let mut search = Search::new(&stretch, Some(objective), plan::stages(&stretch, Some(objective)));
                search.run(graph, work, pace).map_err(Some)?;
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
    hunt.is_measured = true;
    if helps {
        hunt.search = Search::new(scenario, objective, stages);
    }
    Ok(())
}
