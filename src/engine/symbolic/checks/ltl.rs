//! LTL: a fair cycle in the product with the automaton of the negated formula.
//!
//! The reachable states are split into classes that agree on the formula's conditions, and the events
//! likewise. A location is a state of the automaton with the class of the step that led to it.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::cycles::Demand;
use super::product::{Edge, Product, Region, difference, is_empty};
use super::{Answering, Report};
use crate::engine::buchi::Buchi;
use crate::engine::symbolic::diagram::{Halt, Set};
use crate::engine::symbolic::space::{Relation, Space};
use crate::model::trace::{Witness, breaks_formula};
use crate::model::{Condition, EventId, Fairness, LtlQuery};

/// The valuation of no event, as at the start and after the end of a run.
const NO_EVENT: u32 = 0;

pub fn decide(answering: &mut Answering, report: Report, query: &LtlQuery) -> Result<(), Halt> {
    let Answering { space, reachable } = answering;
    let (product, classes) = product(space, reachable, query)?;
    let start = (0, space.start.clone());
    let reached = product.forward(space, &start, &vec![reachable.clone(); product.nowhere().len()])?;
    let terms = product.edges.iter().flat_map(|edge| &edge.pending).copied().sorted().dedup();
    let mut demands: Vec<_> = terms.map(Demand::Fulfilment).collect();
    let fair = if query.fair_choice {
        let component = choosing_component(space, &product, &classes, reached.clone(), &demands)?;
        demands.extend(Demand::of_fairness(space, Fairness::Strong));
        component
    } else {
        demands.extend(Demand::of_fairness(space, query.fairness));
        product.fair_part(space, reached.clone(), &demands)?
    };
    if is_empty(&fair) {
        report.ledger.decided(report.index, true, None, space.work());
        return Ok(());
    }
    let [stem, cycle] = product.lasso(space, &start, &reached, &fair, &demands)?;
    let lasso = Witness { cycle, ..Witness::of_steps(stem) };
    if !query.fair_choice {
        report.offer(lasso, space);
    } else if report.ledger.offer(report.index, lasso.clone(), space.work()).is_err() {
        // The cycle takes every action of its component, but not from every state.
        match breaks_formula(space.network, query, &lasso) {
            Ok(_) => report.ledger.decided(report.index, false, Some(lasso), space.work()),
            Err(_) => _ = report.offer(lasso, space),
        }
    }
    Ok(())
}

/// The product, whose first location is the initial one, and the steps of each class of events.
fn product(space: &mut Space, reachable: &Set, query: &LtlQuery) -> Result<(Product, Vec<Relation>), Halt> {
    let mut buchi = Buchi::of_negation(query);
    let (states, events) = (state_classes(space, reachable, &mut buchi)?, event_classes(space, &mut buchi));
    let ended = space.satisfying(reachable, &Condition::ended(), None)?;
    let (mut locations, mut edges) = (vec![(buchi.initial, NO_EVENT)], Vec::new());
    let mut from = 0;
    while let Some(&(obligations, last_event)) = locations.get(from) {
        let mut guards = BTreeMap::new();
        for (valuation, class) in &states {
            for transition in buchi.transitions(obligations, (*valuation, last_event), &space.forest.work.meter)?.iter()
            {
                let guard = guards.entry((transition.to, transition.pending)).or_insert_with(Set::empty);
                *guard = space.forest.union(guard, class)?;
            }
        }
        for ((target, pending), guard) in guards {
            let staying = (NO_EVENT, None, space.forest.intersection(&guard, &ended)?);
            let moving = events.iter().map(|(valuation, steps)| (*valuation, Some(steps.clone()), guard.clone()));
            for (valuation, steps, guard) in moving.chain([staying]).filter(|(.., guard)| !guard.is_empty()) {
                space.forest.work.tick(8 + locations.len() / 4)?;
                let to = locations.iter().position(|&known| known == (target, valuation)).unwrap_or_else(|| {
                    locations.push((target, valuation));
                    locations.len() - 1
                });
                edges.push(Edge { from, to, guard, steps, pending: buchi.sets.get(pending).clone() });
            }
        }
        from += 1;
    }
    Ok((Product::new(space, locations.len(), edges)?, events.into_iter().map(|(_, steps)| steps).collect()))
}

/// The valuations of the formula's conditions that some reachable state has, each with those states.
fn state_classes(space: &mut Space, reachable: &Set, buchi: &mut Buchi) -> Result<Vec<(u32, Set)>, Halt> {
    let mut classes = vec![(Vec::new(), reachable.clone())];
    for (position, condition) in buchi.terms.conditions.iter().enumerate() {
        let satisfying = space.satisfying(reachable, condition, None)?;
        for (truths, class) in std::mem::take(&mut classes) {
            classes.push(([&truths[..], &[position]].concat(), space.forest.intersection(&class, &satisfying)?));
            classes.push((truths, space.forest.difference(&class, &satisfying)?));
        }
        classes.retain(|(_, class)| !class.is_empty());
    }
    Ok(classes
        .into_iter()
        .map(|(truths, class)| (buchi.valuations.number(&FixedBitSet::from_iter(truths)), class))
        .collect())
}

fn event_classes(space: &mut Space, buchi: &mut Buchi) -> Vec<(u32, Relation)> {
    let mut classes = BTreeMap::<u32, Vec<EventId>>::new();
    for event in space.network.event_ids() {
        classes.entry(buchi.event_valuation(event)).or_default().push(event);
    }
    let steps = space.steps.clone();
    classes
        .into_iter()
        .map(|(valuation, events)| (valuation, space.restricted(&steps, &events.into_iter().collect())))
        .collect()
}

/// An accepting component in which every step from each of its states is taken, if there is one.
fn choosing_component(
    space: &mut Space,
    product: &Product,
    classes: &[Relation],
    reached: Region,
    demands: &[Demand],
) -> Result<Region, Halt> {
    let mut pending = vec![reached];
    while let Some(mut region) = pending.pop() {
        while !is_empty(&region) {
            let chosen = choosing(space, product, classes, &region)?;
            let kept = if chosen == region { product.fair_part(space, chosen, demands)? } else { chosen };
            if std::mem::replace(&mut region, kept) == region {
                break;
            }
        }
        let Some(location) = region.iter().position(|set| !set.is_empty()) else { continue };
        let point = (location, space.forest.pick(&region[location], &space.start));
        let component = product.terminal_component(space, &region, point)?;
        if choosing(space, product, classes, &component)? == component {
            return Ok(component);
        }
        pending.extend([difference(space, &region, &component)?, component]);
    }
    Ok(product.nowhere())
}

/// The region without the states that have a step which no edge within it takes, or that lead to such a state.
fn choosing(space: &mut Space, product: &Product, classes: &[Relation], region: &Region) -> Result<Region, Halt> {
    let states = region.iter().try_fold(Set::empty(), |so_far, set| space.forest.union(&so_far, set))?;
    let mut neglectful = Set::empty();
    for class in classes {
        // The states, split by the targets that their edges of this class allow them.
        let mut parts = vec![(states.clone(), Set::empty())];
        for edge in product.edges.iter().filter(|edge| edge.steps.as_ref().is_some_and(|steps| steps.is(class))) {
            let sources = space.forest.intersection(&region[edge.from], &edge.guard)?;
            for (part, targets) in std::mem::take(&mut parts) {
                let more = space.forest.union(&targets, &region[edge.to])?;
                if more == targets {
                    parts.push((part, targets));
                } else {
                    parts.push((space.forest.intersection(&part, &sources)?, more));
                    parts.push((space.forest.difference(&part, &sources)?, targets));
                }
            }
            parts.retain(|(part, _)| !part.is_empty());
        }
        for (part, targets) in parts {
            let successors = space.forest.image(&part, class.step, &Set::anything())?;
            let missed = space.forest.difference(&successors, &targets)?;
            let sources = space.forest.preimage(&missed, class.step, &part)?;
            neglectful = space.forest.union(&neglectful, &sources)?;
        }
    }
    let lost = space.backward(&neglectful, &space.steps.clone(), &states)?;
    region.iter().map(|set| space.forest.difference(set, &lost)).collect()
}
