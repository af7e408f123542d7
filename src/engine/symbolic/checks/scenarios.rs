//! Scenarios and bounds: a closure for each interval, with the counts of its conditions in registers.

use super::cycles::Demand;
use super::product::Product;
use super::{Answering, Report};
use crate::engine::runs::{compress, offer_pump};
use crate::engine::symbolic::diagram::{Halt, Set, State};
use crate::engine::symbolic::space::{LIMITLESS, Layout, Register, Relation, Space, factorise};
use crate::model::trace::{Block, Witness};
use crate::model::{Condition, EventSet, Lasso, Linear, Query, Scenario};

/// A register's reach starts past the constants that it is compared with, but at no more than this.
const FIRST_REACH: u64 = 1 << 12;
const GREATEST_REACH: u32 = if cfg!(test) { 1 << 6 } else { 1 << 20 };
/// Runs that print alike count once, so a wish for more of them may never be met.
const MOST_OFFERS: usize = 1000;

/// The runs of one interval.
struct Stretch {
    starts: Set,
    steps: Relation,
    reached: Set,
    last: Option<Relation>,
    ends: Set,
}

/// What a space shows about a scenario.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    /// No run fits, or none takes the objective above the ceiling, which a replayed run reaches.
    Ceiling(Option<i128>),
    /// A run was accepted that settles the check.
    Witness,
    /// Runs fit the registers, but those that were tried do not fit the true counts.
    Doubt,
}

struct Search<'a> {
    report: Report<'a>,
    number: usize,
    scenario: &'a Scenario,
    objective: Option<&'a Linear>,
}

pub fn decide(answering: &mut Answering, report: Report, query: &Query) -> Result<(), Halt> {
    let objective = if let Query::Bound(bound) = query { Some(&bound.objective) } else { None };
    let mut findings = Vec::new();
    for (number, scenario) in query.scenarios().iter().enumerate() {
        if report.is_open() {
            findings.push(Search { report, number, scenario, objective }.settle(answering)?);
        }
    }
    let work = answering.space.work();
    match findings[..] {
        _ if !report.is_open() || findings.contains(&Finding::Witness) => {}
        _ if findings.contains(&Finding::Doubt) => {
            report.remark("the counts in the condition have no bound, so a decision diagram cannot hold them", work);
        }
        [Finding::Ceiling(ceiling)] => report.ledger.exhausted(report.index, ceiling, work),
        _ => report.ledger.exhausted(report.index, None, work),
    }
    Ok(())
}

impl Search<'_> {
    /// Widens the registers until their doubts are gone.
    fn settle(&self, answering: &mut Answering) -> Result<Finding, Halt> {
        let mut registers = self.registers();
        if registers.is_empty() {
            return self.search(&mut answering.space, Some(&answering.reachable));
        }
        loop {
            for is_exact in [false, true] {
                let layout = with_registers(&answering.space.layout, &registers, is_exact);
                let finding = answering.in_another_space(layout, |space| self.search(space, None))?;
                if finding == Finding::Witness || (finding != Finding::Doubt && !is_exact) {
                    return Ok(finding);
                }
            }
            if registers.iter().all(|register| register.reach >= GREATEST_REACH) {
                return Ok(Finding::Doubt);
            }
            registers.iter_mut().for_each(|register| register.reach = (4 * register.reach).min(GREATEST_REACH));
        }
    }

    fn registers(&self) -> Vec<Register> {
        let mut registers = Vec::<Register>::new();
        for (interval, stretch) in self.scenario.intervals.iter().enumerate() {
            let is_last = interval + 1 == self.scenario.intervals.len();
            let lasting = self.scenario.lasso.iter().filter(|_| is_last).map(|lasso| &lasso.eventually_always);
            let atoms = lasting.chain([&stretch.condition]).flat_map(Condition::atoms);
            let sums = atoms.filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some(sum) } else { None });
            for sum in sums.chain(self.objective.filter(|_| is_last)).filter(|sum| !sum.counts.is_empty()) {
                let (counts, factor) = factorise(&sum.counts);
                let reach = ((sum.constant / factor).unsigned_abs() + 3).min(FIRST_REACH) as u32;
                match registers.iter_mut().find(|known| known.interval == interval && known.counts == counts) {
                    Some(known) => known.reach = known.reach.max(reach),
                    None => registers.push(Register { interval, counts, reach }),
                }
            }
        }
        registers
    }

    /// `reachable` is given for a space without registers.
    fn search(&self, space: &mut Space, reachable: Option<&Set>) -> Result<Finding, Halt> {
        let stretches = self.stretches(space, reachable)?;
        let last = stretches.len() - 1;
        let mut ends = stretches[last].ends.clone();
        if ends.is_empty() {
            return Ok(Finding::Ceiling(None));
        } else if let Some(lasso) = &self.scenario.lasso {
            return self.search_lasso(space, &stretches, lasso);
        } else if let Some(objective) = self.objective {
            return self.maximise(space, &stretches, objective);
        }
        for offers in 0..MOST_OFFERS {
            let (witness, end) = self.witness(space, &stretches, &ends)?;
            if !self.report.offer(witness, space) {
                return Ok(if offers == 0 { Finding::Doubt } else { Finding::Witness });
            }
            let end = space.forest.singleton(&end)?;
            ends = space.forest.difference(&ends, &end)?;
            if ends.is_empty() || !self.report.is_open() {
                break;
            }
        }
        Ok(Finding::Witness)
    }

    fn stretches(&self, space: &mut Space, reachable: Option<&Set>) -> Result<Vec<Stretch>, Halt> {
        let (mut stretches, anything) = (Vec::<Stretch>::new(), Set::anything());
        for (number, interval) in self.scenario.intervals.iter().enumerate() {
            let starts = match stretches.last() {
                Some(earlier) => {
                    let reset = space.reset(number - 1);
                    space.forest.image(&earlier.ends, reset, &anything)?
                }
                None => space.initial()?,
            };
            let (steps, reached) = match reachable {
                Some(reachable) if number == 0 && space.enabled(reachable, &interval.without)?.is_empty() => {
                    (space.steps.clone(), reachable.clone())
                }
                _ => {
                    let allowed = space.network.event_ids().filter(|&event| !interval.without.contains(event));
                    let steps = space.relation(allowed, Some(number))?;
                    let reached = space.forward(&starts, &steps, &anything)?;
                    (steps, reached)
                }
            };
            let last = interval.last.as_ref().map(|last| space.relation(last.iter(), Some(number))).transpose()?;
            let ends = match &last {
                Some(last) => space.forest.image(&reached, last.step, &anything)?,
                None => reached.clone(),
            };
            let ends = space.satisfying(&ends, &interval.condition, Some(number))?;
            stretches.push(Stretch { starts, steps, reached, last, ends });
        }
        Ok(stretches)
    }

    /// A run to one of these ends of the last interval, and that end.
    fn witness(&self, space: &mut Space, stretches: &[Stretch], ends: &Set) -> Result<(Witness, State), Halt> {
        let (mut intervals, mut ends, mut end) = (Vec::new(), ends.clone(), None);
        for (number, stretch) in stretches.iter().enumerate().rev() {
            let goal = match &stretch.last {
                Some(last) => space.forest.preimage(&ends, last.step, &stretch.reached)?,
                None => ends.clone(),
            };
            let mut run = space.run(&stretch.starts, &stretch.steps, &Set::anything(), &goal)?;
            if let Some(last) = &stretch.last {
                let step = space.first_step(&run.end, last, &ends)?;
                run.steps.extend(step.steps);
                run.end = step.end;
            }
            intervals.push(compress(vec![Block::once(run.steps)]));
            end.get_or_insert(run.end);
            if number > 0 {
                let (start, reset) = (space.forest.singleton(&run.start)?, space.reset(number - 1));
                ends = space.forest.preimage(&start, reset, &stretches[number - 1].ends)?;
            }
        }
        intervals.reverse();
        Ok((Witness { scenario: self.number, intervals, ..Witness::default() }, end.expect("there is an interval")))
    }

    fn maximise(&self, space: &mut Space, stretches: &[Stretch], objective: &Linear) -> Result<Finding, Halt> {
        let (Report { ledger, index }, last) = (self.report, stretches.len() - 1);
        let sum = space.sum(objective, Some(last));
        let most = space.forest.maximum(&stretches[last].ends, &sum)?;
        if ledger.best(index) < Some(most) {
            let best = space.forest.at_least(&stretches[last].ends, &sum, most)?;
            let (witness, _) = self.witness(space, stretches, &best)?;
            let accepts = |witness| ledger.offer(index, witness, space.work()).is_ok();
            if most > LIMITLESS / 2 && offer_pump(space.network, &written_out(&witness), Some(objective), accepts) {
                return Ok(Finding::Witness);
            }
            self.report.offer(witness, space);
        }
        Ok(if ledger.best(index) == Some(most) { Finding::Ceiling(Some(most)) } else { Finding::Doubt })
    }

    fn search_lasso(&self, space: &mut Space, stretches: &[Stretch], lasso: &Lasso) -> Result<Finding, Halt> {
        let last = stretches.len() - 1;
        let allowed: EventSet = space.network.event_ids().filter(|&event| !lasso.without.contains(event)).collect();
        let graph = Product::plain(&space.restricted(&stretches[last].steps, &allowed));
        let mut demands: Vec<_> = lasso.recurring.iter().cloned().map(Demand::Recurrence).collect();
        demands.extend(Demand::of_fairness(space, lasso.fairness));
        let lasting = space.satisfying(&stretches[last].reached, &lasso.eventually_always, Some(last))?;
        let fair = graph.fair_part(space, vec![lasting], &demands)?;
        if fair[0].is_empty() {
            return Ok(Finding::Ceiling(None));
        }
        let (_, nearest) = self.witness(space, stretches, &fair[0])?;
        let component = graph.terminal_component(space, &fair, (0, nearest))?;
        let (stem, entry) = self.witness(space, stretches, &component[0])?;
        let cycle = graph.tour(space, &component, &(0, entry), &demands)?;
        Ok(if self.report.offer(Witness { cycle, ..stem }, space) { Finding::Witness } else { Finding::Doubt })
    }
}

/// The same run with no repeated block.
fn written_out(witness: &Witness) -> Witness {
    let steps = |blocks: &Vec<Block>| {
        blocks.iter().flat_map(|block| (0..block.times).flat_map(|_| block.steps.clone())).collect()
    };
    Witness {
        intervals: witness.intervals.iter().map(|blocks| vec![Block::once(steps(blocks))]).collect(),
        ..witness.clone()
    }
}

/// Puts each register just below the lowest variable of its events, so that none of them begins higher.
fn with_registers<'a>(layout: &Layout<'a>, registers: &[Register], is_exact: bool) -> Layout<'a> {
    let (encoding, mut order) = (&layout.encoding, layout.order.clone());
    for (number, register) in registers.iter().enumerate() {
        let mut is_touched = vec![false; encoding.variables.len() + registers.len()];
        for transition in register.counts.iter().flat_map(|&(event, _)| encoding.net.transitions_of(event)) {
            encoding.support(transition).into_iter().for_each(|variable| is_touched[variable] = true);
        }
        let position =
            order.iter().rposition(|&variable| is_touched[variable]).map_or(order.len(), |lowest| lowest + 1);
        order.insert(position, encoding.variables.len() + number);
    }
    Layout { order, registers: registers.to_vec(), is_exact, ..layout.clone() }
}
