//! Walks that work backwards from one goal: to enable an event, first take those that feed it.
//!
//! Plans come from the [`Heuristic`], which ignores that steps get in each other's achiever. When one does,
//! the plan is made afresh, and the events that did no good cost more the next time.

use super::heuristic::{Heuristic, NEVER};
use super::monitor::{Kind, Quantity};
use super::random::random_walk;
use super::thresholds::Guard;
use super::walker::Walker;
use crate::engine::runs::scramble;
use crate::model::EventId;

/// Plans are followed recursively, and this many levels fit a task's stack.
const DEEPEST_PLAN: usize = 10_000;
const HIGHEST_COST: u32 = 1 << 20;
/// What a bound aims for while nothing is known of its ceiling.
const MARGIN: i128 = 1 << 24;

/// One thing to do for the goal.
#[derive(Clone, Copy)]
enum Subgoal {
    Meet(Guard),
    Enable(EventId),
    Take(EventId, i64),
}

struct Planner<'a, 'b> {
    walker: &'b mut Walker<'a>,
    heuristic: &'b mut Heuristic,
    target: usize,
    /// How much more than the least a bound aims for.
    margin: i128,
    distance: u64,
    /// Seeds this planner's preferences among the alternatives of the goal.
    salt: u64,
    /// The events that the current plan may still take.
    steps_left: usize,
}

/// Goes for the target with up to so many plans, starting again from each dead end.
pub fn plan_walk(walker: &mut Walker, heuristic: &mut Heuristic, target: usize, plans: u64) {
    let spread = [0, 4, 16, 64][walker.rng.usize(..4)];
    heuristic.costs.clear();
    heuristic.costs.extend(walker.position.unmet.iter().map(|_| 4 + walker.rng.u32(..=spread)));
    let goal = walker.targets[target].goal;
    let check = walker.targets[target].check;
    let margin = match goal.objective {
        Some(sum) if walker.rng.u8(..4) > 0 => {
            walker.ledger.ceiling(check).map_or(MARGIN, |ceiling| ceiling - sum.value(&walker.position))
        }
        _ => 0,
    };
    let salt = if walker.targets[target].attempts < 2 { 0 } else { walker.rng.u64(..) };
    let distance = walker.distance(target);
    let mut planner = Planner { walker, heuristic, target, margin, distance, salt, steps_left: 0 };
    let (mut failures, mut nearest) = (0, distance);
    let mut record = goal.objective.map(|sum| sum.value(&planner.walker.position));
    // A bound with no ceiling could make progress for ever.
    for _ in 0..64 * plans {
        if failures >= plans || !planner.walker.is_live(target) || planner.walker.is_done {
            return;
        }
        if !planner.walker.can_step() || !planner.plan() {
            if planner.walker.trail.is_empty() {
                return;
            }
            planner.retreat();
        }
        let value = goal.objective.map(|sum| sum.value(&planner.walker.position));
        failures += u64::from(if value.is_some() { value <= record } else { planner.distance >= nearest });
        (nearest, record) = (nearest.min(planner.distance), record.max(value));
    }
}

impl Planner<'_, '_> {
    /// Makes a plan and follows it for as long as it works. False at a dead end.
    fn plan(&mut self) -> bool {
        let work = self.heuristic.evaluate(&self.walker.position);
        self.walker.position.work += work;
        self.steps_left = 64 + work / 16;
        let began = self.walker.trail.len();
        let Some((_, mut subgoal)) = self.choose(self.target) else { return false };
        loop {
            let before = (self.walker.trail.len(), self.distance);
            let is_progress = self.run(subgoal) && self.walker.trail.len() > before.0 && self.distance <= before.1;
            match self.choose(self.target) {
                Some((_, next)) if is_progress && self.walker.is_live(self.target) => subgoal = next,
                _ => break,
            }
        }
        if self.walker.trail.len() == began || self.walker.rng.u8(..16) == 0 {
            let steps = self.walker.rng.u64(1..8);
            random_walk(self.walker, steps);
            self.distance = self.walker.distance(self.target);
        }
        true
    }

    /// Takes back some steps, and makes them dearer.
    fn retreat(&mut self) {
        let length = self.walker.trail.len();
        let kept = if self.walker.rng.bool() { 0 } else { self.walker.rng.usize(..length) };
        for penalty in (0..length - kept).map(|back| 16 >> (back / 2).min(4)) {
            let cost = &mut self.heuristic.costs[self.walker.trail[self.walker.trail.len() - 1].step.event.index()];
            *cost = (*cost + penalty).min(HIGHEST_COST);
            self.walker.undo();
        }
        self.distance = self.walker.distance(self.target);
    }

    /// The cost of making a false gate true, and what to do first.
    fn choose(&mut self, gate: usize) -> Option<(u64, Subgoal)> {
        self.walker.position.work += 4;
        let noise = scramble(self.salt ^ gate as u64);
        match self.walker.monitor.gates[gate].clone() {
            Kind::All(children) => {
                let (mut total, mut first) = (0u64, None);
                for child in children {
                    if self.walker.monitor.holds(child) {
                        continue;
                    }
                    let (cost, subgoal) = self.choose(child)?;
                    total = total.saturating_add(cost);
                    let rank = if self.salt.is_multiple_of(2) { !cost } else { self.walker.rng.u64(..) };
                    first = first.filter(|&(best, _)| best <= rank).or(Some((rank, subgoal)));
                }
                first.map(|(_, subgoal)| (total, subgoal))
            }
            Kind::Any(children) => children.filter_map(|child| self.choose(child)).min_by_key(|&(cost, _)| cost),
            Kind::Leaf { number, threshold, is_floor } => self.choose_for_leaf(number, threshold, is_floor),
        }
        .map(|(cost, subgoal)| {
            (if self.salt == 0 { cost } else { (cost + 1).saturating_mul(1 << (noise % 4)) / 2 }.min(1 << 60), subgoal)
        })
    }

    fn choose_for_leaf(&mut self, number: usize, threshold: i128, is_floor: bool) -> Option<(u64, Subgoal)> {
        let (Walker { monitor, position, .. }, heuristic) = (&*self.walker, &*self.heuristic);
        let rules = position.rules;
        let meet = |guard: Guard| (heuristic.achiever(guard).cost, Subgoal::Meet(guard));
        // The heuristic is from before the last few steps: what was possible then may not be now.
        let enabling = |event: EventId| match (heuristic.enabling(event), position.unmet[event.index()]) {
            (_, 0) => 0,
            (0, _) => NEVER,
            (cost, _) => cost,
        };
        let disable = |event: EventId| rules.guards[event.index()].iter().map(move |guard| meet(guard.opposite()));
        let gap = threshold.abs_diff(monitor.values[number]) + u128::from(!is_floor);
        let mut work = 0;
        let mut cheapest = |options: &mut dyn Iterator<Item = (u32, Subgoal)>| {
            options.inspect(|_| work += 2).filter(|&(cost, _)| cost != NEVER).min_by_key(|&(cost, _)| cost)
        };
        let best = match monitor.quantities[number] {
            Quantity::Sum(_, tokens) if is_floor => {
                let wanted = gap.max(self.margin.max(0).unsigned_abs());
                let mut takes = monitor.raisers[number]
                    .iter()
                    .map(|&(event, gain)| {
                        let times = if gain == 1 { wanted } else { wanted.div_ceil(gain.unsigned_abs()) };
                        let cost = enabling(event).saturating_add(heuristic.costs[event.index()]);
                        (cost, Subgoal::Take(event, times.min(1 << 40) as i64))
                    })
                    .chain(
                        tokens
                            .iter()
                            .rev()
                            .take_while(|(place, _)| place.index() >= rules.network.counters().len())
                            .filter_map(|&(place, weight)| {
                                let value = position.cells[place.index()];
                                let guard = Guard {
                                    threshold: value + i64::from(weight > 0),
                                    cell: place.0,
                                    is_floor: weight > 0,
                                };
                                (guard.threshold > 0).then(|| meet(guard))
                            }),
                    );
                cheapest(&mut takes)
            }
            Quantity::Among(events) if is_floor => {
                cheapest(&mut events.iter().map(|event| (enabling(event), Subgoal::Enable(event))))
            }
            Quantity::Among(events) => {
                cheapest(&mut events.iter().filter(|event| position.unmet[event.index()] == 0).flat_map(disable))
            }
            Quantity::Activity => cheapest(&mut position.possible.iter().copied().flat_map(disable)),
            Quantity::Failure if is_floor && rules.network.can_fail() => {
                let achiever = meet(Guard { threshold: 1, cell: rules.cells as u32, is_floor });
                // A property's arcs to ERROR are implicit, so the heuristic may know of no achiever.
                position
                    .possible
                    .first()
                    .map(|&event| if achiever.0 == NEVER { (1 << 20, Subgoal::Enable(event)) } else { achiever })
            }
            Quantity::Sum(..) | Quantity::Failure => None,
        };
        self.walker.position.work += work;
        best.map(|(cost, subgoal)| (u64::from(cost) + 4 * (gap.min(1 << 30) as u64).saturating_sub(1), subgoal))
    }

    fn run(&mut self, subgoal: Subgoal) -> bool {
        match subgoal {
            Subgoal::Meet(guard) => self.meet(guard, guard_gap(self.walker, guard), 0),
            Subgoal::Enable(event) => self.enable(event, 1, 0),
            Subgoal::Take(event, times) => self.take(event, times, 0),
        }
    }

    /// Moves a cell towards a guard, by `amount` if that comes at no extra cost.
    fn meet(&mut self, guard: Guard, amount: i64, depth: usize) -> bool {
        let achiever = self.heuristic.achiever(guard);
        if achiever.cost == NEVER || depth > DEEPEST_PLAN || self.steps_left == 0 {
            return false;
        }
        self.steps_left -= 1;
        let occupied = achiever.via.map(|cell| Guard { threshold: 1, cell, is_floor: true });
        if occupied.is_some_and(|via| !via.holds(&self.walker.position.cells) && !self.meet(via, amount, depth + 1)) {
            return false;
        }
        achiever.event.is_none_or(|event| {
            let each = self.walker.position.rules.change(event, guard.cell).abs().max(1);
            self.take(event, (amount - 1) / each + 1, depth + 1)
        })
    }

    /// Makes an event possible, and asks its inputs for enough to take it so many times.
    fn enable(&mut self, event: EventId, times: i64, depth: usize) -> bool {
        let rules = self.walker.position.rules;
        let guards = &rules.guards[event.index()];
        for _ in 0..2 * guards.len() + 2 {
            let unmet = guards.iter().filter(|guard| !guard.holds(&self.walker.position.cells));
            // The dearest goes first, as the way to it is the likeliest to undo the others.
            let rank = |guard: &&Guard| {
                self.heuristic.achiever(**guard).cost ^ if self.salt % 4 == 3 { self.walker.rng.u32(..) } else { 0 }
            };
            let Some(&guard) = unmet.max_by_key(rank) else { return true };
            self.walker.position.work += guards.len();
            let used = if guard.is_floor { -rules.change(event, guard.cell).min(0) } else { 0 };
            let amount = guard.gap(&self.walker.position.cells).saturating_add(used.saturating_mul(times - 1));
            if !self.meet(guard, amount, depth + 1) {
                break;
            }
        }
        self.penalise(event, 4);
        self.walker.position.unmet[event.index()] == 0
    }

    fn take(&mut self, event: EventId, times: i64, depth: usize) -> bool {
        if self.steps_left == 0 || !self.enable(event, times, depth) || !self.walker.can_step() {
            return false;
        }
        self.steps_left = self.steps_left.saturating_sub(1);
        self.walker.step(event, times);
        let distance = self.walker.distance(self.target);
        if distance >= self.distance {
            self.penalise(event, if distance > self.distance { 8 } else { 1 });
        }
        self.distance = distance;
        self.walker.is_live(self.target)
    }

    fn penalise(&mut self, event: EventId, more: u32) {
        let cost = &mut self.heuristic.costs[event.index()];
        *cost = (*cost + more).min(HIGHEST_COST);
    }
}

/// ERROR has no cell to read.
fn guard_gap(walker: &Walker, guard: Guard) -> i64 {
    if (guard.cell as usize) < walker.position.cells.len() { guard.gap(&walker.position.cells).max(1) } else { 1 }
}
