//! Finds the reachable states in several orders at once, until one of them is done.
//!
//! No score tells well which order will be quick, but a short trial does. So there is a ladder of
//! rungs, each with twice the work of the one below, and the orders that have found the most states
//! on one rung go on to the next (successive halving; Jamieson and Talwalkar 2016). Each round adds
//! a rung at the top and new orders at the bottom. An order that climbs goes on where it paused.

use std::rc::Rc;

use itertools::Itertools;

use super::checks::Answering;
use super::diagram::{Halt, Set};
use super::encoding::Kind;
use super::order::Layouts;
use super::space::{Layout, Space};
use crate::engine::{Budget, Context, Means, Stopped, Value};
use crate::model::{Bound, Check, Condition, Linear, PlaceId, Query, Scenario};

/// The work of the lowest rung, and more for each place and event.
const FIRST_RUNG: usize = if cfg!(test) { 1 << 7 } else { 1 << 17 };
const FIRST_RUNG_PER_PART: usize = if cfg!(test) { 1 } else { 24 };
/// How many orders reach each rung, from the top down. The leader does about half of the work.
const WIDTHS: [usize; 12] = [1, 1, 2, 3, 5, 8, 12, 18, 26, 36, 48, 64];
/// The walks that look for an endless loop get one part in so many of the time.
const WALKS_SHARE: u32 = 12;

struct Entrant<'a> {
    layout: Layout<'a>,
    space: Option<Space<'a>>,
    /// For each rung that it has finished, the logarithm of the states that it had found.
    progress: Vec<f64>,
}

/// `sizes` are those of an agglomeration, or empty.
pub fn reach<'a>(context: &Context<'a>, sizes: &'a [u32]) -> Result<Answering<'a>, Stopped> {
    let (network, budget) = (context.facts.network(), context.budget);
    if network.has_parameters() {
        return Err(Stopped::AnyCopies);
    }
    let mut layouts = Layouts::new(context.facts, sizes, budget)?;
    let (mut entrants, mut is_cramped) = (Vec::<Entrant>::new(), false);
    let first_rung = FIRST_RUNG + FIRST_RUNG_PER_PART * network.size();
    for top in 0.. {
        let mut rung = 0;
        while rung <= top {
            let width = WIDTHS[(top - rung).min(WIDTHS.len() - 1)];
            if rung == 0 && !is_cramped && (layouts.made() < width || entrants.is_empty()) {
                entrants.extend(layouts.next()?.map(|layout| Entrant { layout, space: None, progress: Vec::new() }));
            }
            let Some(chosen) = climber(&entrants, rung, width) else {
                rung += usize::from(rung > 0 || is_cramped || (layouts.made() >= width && !entrants.is_empty()));
                continue;
            };
            let (is_alone, entrant) = (entrants.len() == 1, &mut entrants[chosen]);
            match entrant.climb(first_rung.saturating_mul(1 << rung.min(40)), budget) {
                Ok(reachable) => {
                    return Ok(Answering { space: entrant.space.take().expect("it has just run"), reachable });
                }
                Err(Halt::Paused) => {}
                Err(Halt::Stopped(Stopped::Memory)) if !is_alone => {
                    let leader = entrants.into_iter().max_by_key(|entrant| entrant.progress.len());
                    (entrants, is_cramped) = (Vec::from_iter(leader), true);
                }
                Err(Halt::Stopped(stopped)) => return Err(stopped),
                Err(Halt::Overflow(level)) => {
                    let variable =
                        entrant.space.take().and_then(|space| space.variable(level)).expect("a variable overflowed");
                    let (encoding, layout) = (Rc::clone(&entrant.layout.encoding), &mut entrant.layout);
                    match encoding.variables[variable].kind {
                        Kind::Group if !is_cramped => {
                            layouts.give_up(&encoding);
                            entrants.retain(|entrant| !Rc::ptr_eq(&entrant.layout.encoding, &encoding));
                        }
                        Kind::Group => return Err(Stopped::Memory),
                        Kind::Transferred if layout.most_transferred < 1 << 24 => layout.most_transferred *= 4,
                        Kind::Transferred | Kind::Tokens | Kind::State => return Err(Stopped::TooManyTokens),
                    }
                }
            }
        }
        if is_unbounded(context) {
            return Err(Stopped::Unbounded);
        }
    }
    unreachable!("the ladder has no top")
}

/// An entrant that has yet to try a rung, and is among the `width` best of the one below.
fn climber(entrants: &[Entrant], rung: usize, width: usize) -> Option<usize> {
    let Some(below) = rung.checked_sub(1) else {
        return entrants.iter().position(|entrant| entrant.progress.is_empty());
    };
    let finishers = entrants.iter().positions(|entrant| entrant.progress.len() > below);
    let found = |position: usize| entrants[position].progress[below];
    let best = finishers.sorted_by(|&one, &other| found(other).total_cmp(&found(one)));
    best.take(width).find(|&position| entrants[position].progress.len() == rung)
}

impl<'a> Entrant<'a> {
    /// Works until it has done so much in all.
    fn climb(&mut self, work: usize, budget: &'a Budget) -> Result<Set, Halt> {
        let space = match &mut self.space {
            Some(space) => space,
            empty => empty.insert(Space::new(self.layout.clone(), budget)?),
        };
        space.forest.work.end =
            space.forest.work.done().saturating_add(if self.progress.is_empty() { work } else { work / 2 });
        let result = space.reachable();
        space.forest.work.end = usize::MAX;
        if result == Err(Halt::Paused) {
            self.progress.push(space.forest.progress()?);
        }
        result
    }
}

/// Whether walks find a loop that only adds tokens.
fn is_unbounded(context: &Context) -> bool {
    let network = context.facts.network();
    let open = context.facts.bounds()[..network.counters().len()].iter().positions(Option::is_none);
    let objective = Linear { tokens: open.map(|place| (PlaceId::new(place), 1)).collect(), ..Linear::default() };
    if objective.tokens.is_empty() {
        return false;
    }
    let query = Query::Bound(Bound { scenario: Scenario::reaching(Condition::TRUE), objective, negated: false });
    let budget = context.budget.at_most(context.budget.used() / (2 * WALKS_SHARE));
    context.ask(Means::Walk, Check::new(network.clone(), query), &budget).value == Some(Value::Unbounded)
}
