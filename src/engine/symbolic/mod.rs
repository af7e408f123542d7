//! The symbolic engine: the reachable states as a decision diagram, and every query answered on it.
//!
//! `encoding` turns places into variables, `order` arranges them and `race` tries several orders at
//! once. A `space` is one of them, on the diagrams of `diagram`, and `checks` and `count` question it.

mod agglomeration;
mod checks;
mod count;
mod diagram;
mod encoding;
mod order;
mod race;
mod space;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::{Context, Facts, Fit, Method, StateCount, Stopped, Strategy, Work, memory};
use crate::model::{Check, Feature};
use diagram::Halt;

/// Operations recurse once for each level, and take less than this for it in any build.
const STACK_PER_LEVEL: usize = 4 << 10;

pub struct Symbolic;

impl Strategy for Symbolic {
    fn name(&self) -> &'static str {
        "the symbolic engine"
    }

    fn takes(&self, check: &Check) -> Fit {
        if check.network.has_parameters() {
            return Fit::Lacks("the symbolic engine needs a value for each parameter and each `copies(any)`".into());
        }
        (!check.query.counts_in_formula()).into()
    }

    fn supports(&self, feature: Feature) -> bool {
        match feature {
            Feature::Priority | Feature::Guards | Feature::Transfers | Feature::Actions => true,
            Feature::Parameters => false,
        }
    }

    fn shares_work(&self) -> bool {
        true
    }

    fn run(&self, context: &Context, checks: &[usize]) {
        let decide = || race::reach(context, &[]).map(|mut answering| answering.decide(context.ledger, checks));
        if let Err(stopped) = with_deep_stack(context, decide)
            && stopped != Stopped::Time
        {
            checks.iter().for_each(|&index| context.ledger.remark(index, cause(stopped), Work::by(Method::Symbolic)));
        }
    }
}

/// Counts the states of the context's network.
pub fn explore(context: &Context) -> Result<StateCount, Stopped> {
    with_deep_stack(context, || {
        let merged = agglomeration::agglomerate(context.facts.network());
        let facts = merged.as_ref().map(|merged| Facts::new(Arc::clone(&merged.network)));
        let context = Context { facts: facts.as_ref().unwrap_or(context.facts), ..*context };
        let mut answering = race::reach(&context, merged.as_ref().map_or(&[], |merged| &merged.sizes))?;
        count::count(&mut answering, merged.as_ref()).map_err(|halt| match halt {
            Halt::Stopped(stopped) => stopped,
            Halt::Paused | Halt::Overflow(_) => unreachable!("counting has no slice, and adds no state"),
        })
    })
}

fn cause(stopped: Stopped) -> String {
    if stopped == Stopped::Memory { "the decision diagrams do not fit in memory".into() } else { stopped.to_string() }
}

/// Runs work on a stack that has room for every level. Only the pages that are touched take memory.
fn with_deep_stack<T>(context: &Context, work: impl FnOnce() -> Result<T, Stopped>) -> Result<T, Stopped> {
    let network = context.facts.network();
    let levels =
        network.automata().iter().map(|automaton| if automaton.is_single() { 1 } else { automaton.states.len() });
    let stack = memory::stack_size() / 2 + STACK_PER_LEVEL * (network.counters().len() + levels.sum::<usize>());
    if memory::address_space().is_some() && !context.budget.has_room_for(stack) {
        return Err(Stopped::Memory);
    }
    stacker::maybe_grow(stack, stack, work)
}
