//! Counts the states and the transitions, and finds the most tokens.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::agglomeration::Agglomeration;
use super::checks::Answering;
use super::diagram::{Halt, Layers, Set};
use super::encoding::Reading;
use super::space::Space;
use crate::engine::StateCount;
use crate::model::{Condition, Linear, PlaceId};

/// With an agglomeration, the space is that of its net, and the count that of the first one.
pub fn count(
    Answering { space, reachable }: &mut Answering,
    merged: Option<&Agglomeration>,
) -> Result<StateCount, Halt> {
    let network = space.network;
    let running = space.running(reachable)?;
    let mut layers = space.forest.layers(&running)?;
    weigh(space, &mut layers);
    let mut states = space.forest.count_states(&layers)?;
    let mut transitions = BigUint::ZERO;
    for (set, is_preferred) in space.by_priority(&running)? {
        let tests =
            space.tests(network.event_ids().filter(|&event| network.preferred.contains(event) == is_preferred))?;
        if set == running {
            transitions += space.forest.count_ways(&layers, &tests)?;
        } else if !set.is_empty() {
            let layers = space.forest.layers(&set)?;
            transitions += space.forest.count_ways(&layers, &tests)?;
        }
    }
    let stuck = merged.map_or(Condition::Stuck, |merged| !Condition::Enabled(merged.lasting.clone()));
    let stuck = space.satisfying(&running, &stuck, None)?;
    let terminated = space.satisfying(&stuck, &network.termination, None)?;
    if !terminated.is_empty() && !network.automata().is_empty() {
        let layers = space.forest.layers(&terminated)?;
        states -= space.forest.count_states(&layers)? - 1_u32;
    }
    Ok(StateCount {
        states,
        transitions,
        most_in_place: most_in_place(space, &layers),
        most_in_marking: most_in_marking(space, &running)?,
        deadlock: stuck != terminated,
        error: running != *reachable,
    })
}

/// Counts the tokens of each merged place once for each way to spread them.
fn weigh(space: &Space, layers: &mut Layers) {
    let encoding = &space.layout.encoding;
    let mut groups = BTreeMap::<usize, BTreeMap<u32, u32>>::new();
    for (place, &reading) in encoding.readings.iter().enumerate() {
        match (reading, encoding.net.size_of(PlaceId::new(place))) {
            (Reading::Linear { variable, .. }, size @ 2..) => layers.weigh(space.level(variable), move |tokens| {
                num_integer::binomial(BigUint::from(tokens) + (size - 1), (size - 1).into())
            }),
            (Reading::Indicator { variable, value }, size @ 2..) => {
                _ = groups.entry(variable).or_default().insert(value, size)
            }
            _ => {}
        }
    }
    for (variable, sizes) in groups {
        layers.weigh(space.level(variable), move |value| sizes.get(&value).copied().unwrap_or(1).into());
    }
}

fn most_in_place(space: &Space, layers: &Layers) -> i128 {
    let encoding = &space.layout.encoding;
    let extremes = |variable| {
        layers.values(space.level(variable)).fold([u32::MAX, 0], |[low, high], value| [low.min(value), high.max(value)])
    };
    let extremes: Vec<_> = (0..encoding.variables.len()).map(extremes).collect();
    let most = |reading: &Reading| match *reading {
        Reading::Constant(tokens) => tokens.into(),
        Reading::Linear { variable, scale, offset } => {
            i128::from(scale) * i128::from(extremes[variable][usize::from(scale > 0)]) + offset
        }
        // This is true of some place of the variable, if not of this one.
        Reading::Indicator { variable, .. } => (extremes[variable][0] < encoding.variables[variable].most).into(),
    };
    encoding.readings.iter().map(most).max().unwrap_or(0)
}

fn most_in_marking(space: &mut Space, set: &Set) -> Result<i128, Halt> {
    let tokens = (0..space.network.place_count()).map(|place| (PlaceId::new(place), 1)).collect();
    let sum = space.sum(&Linear { tokens, ..Linear::default() }, None);
    space.forest.maximum(set, &sum)
}
