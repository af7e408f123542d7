//! Weighted token sums that no event changes.
//!
//! They follow from the flow equations, so they add nothing in logic. But they speak of tokens
//! alone, which lets propagation settle what would otherwise take a simplex solve for each case.

use std::sync::Arc;

use itertools::Itertools;

use crate::engine::flow::solver::{Derivation, Eliminator, Search, Weights};
use crate::kernel::encode::{Encoding, Segment, SegmentKind, Skeleton};
use crate::kernel::ilp::{Meaning, Origin, RowId, Var};
use crate::kernel::proof::Combination;

/// Elimination may touch this many entries, and so many more for each flow.
const EFFORT: u64 = 400_000;
const EFFORT_PER_FLOW: u64 = 200;

/// Weights for the balance rows and the synchronisation rows of any segment.
struct Weighting {
    places: Arc<Weights>,
    choices: Arc<Weights>,
}

pub struct Invariants {
    eliminator: Eliminator,
    place_count: u32,
    weightings: Vec<Weighting>,
}

fn narrow(index: usize) -> u32 {
    Var::new(index).0
}

impl Invariants {
    pub fn new(skeleton: &Skeleton) -> Self {
        let place_count = narrow(skeleton.place_count());
        let mut eliminator = Eliminator::new(skeleton.flow_count());
        // An automaton's states always add up to its size. Leaving one out keeps that invariant
        // from being mixed into all the others.
        let is_initial =
            |place: usize| skeleton.owner_of(place).is_some_and(|owner| skeleton.owners[owner].start == place);
        for place in (0..skeleton.place_count()).filter(|&place| !is_initial(place)) {
            let changes = skeleton.effects_on(place).filter(|(_, effect)| effect.change != 0);
            eliminator.add(narrow(place), changes.map(|(flow, effect)| (narrow(flow), -effect.change)), 0);
        }
        for (label, &class) in (place_count..).zip(&skeleton.choices) {
            let class = &skeleton.classes[class];
            let arcs = class.flows.clone().map(|flow| (narrow(flow), 1));
            eliminator.add(label, arcs.chain(class.events.iter().map(|event| (event.0, -1))), 0);
        }
        let basis = eliminator.null_space(EFFORT + EFFORT_PER_FLOW * skeleton.flow_count() as u64);
        let weightings = basis.into_iter().map(|weights| Weighting::new(skeleton, place_count, &weights));
        Self {
            weightings: weightings.filter(|weighting| !weighting.places.is_empty()).collect(),
            eliminator,
            place_count,
        }
    }

    /// Adds the invariants at each point of the run, and restates sums of counts in tokens.
    pub fn add_to(&self, encoding: &mut Encoding, search: &mut Search) {
        self.restate_counts(encoding, search);
        let sizes = encoding.skeleton.owners.iter().map(|places| Weighting {
            places: Arc::new(places.clone().map(|place| (narrow(place), 1)).collect()),
            choices: Arc::default(),
        });
        let sizes: Vec<_> = sizes.collect();
        let straight = encoding.segments.iter().take_while(|segment| !segment.kind.is_cycle());
        for point in 1..=straight.count() {
            for weighting in sizes.iter().chain(&self.weightings) {
                let (start, before, end) = (&encoding.points[0], &encoding.points[point - 1], &encoding.points[point]);
                if weighting.places.iter().all(|&(place, _)| before[place as usize] == end[place as usize]) {
                    continue;
                }
                let terms = weighting
                    .places
                    .iter()
                    .flat_map(|&(place, weight)| [(end[place as usize], weight), (start[place as usize], -weight)]);
                if encoding.program.derived_equation(terms.collect(), 0) {
                    let parts = encoding.segments[..point]
                        .iter()
                        .flat_map(|segment| weighting.over(segment, &encoding.skeleton));
                    search.add_derived(&encoding.program, Derivation { parts: parts.collect() });
                }
            }
        }
    }

    /// Where a sum of one segment's counts equals a sum of tokens, says so.
    fn restate_counts(&self, encoding: &mut Encoding, search: &mut Search) {
        for index in 0..encoding.program.rows.len() {
            let program = &encoding.program;
            if program.rows[index].origin != Origin::Definition {
                continue;
            }
            let counts = program.rows[index].terms.iter().filter_map(|&(var, weight)| {
                match program.columns[var.index()].meaning {
                    Meaning::Flow { segment, flow } => Some((segment, (flow, weight))),
                    _ => None,
                }
            });
            let (segments, counts): (Vec<_>, Vec<_>) = counts.unzip();
            let only = segments.iter().all_equal_value().ok().and_then(|&only| encoding.segments.get(only as usize));
            let Some(segment) = only.filter(|segment| segment.kind == SegmentKind::Run) else { continue };
            let Some((scale, weights)) = self.eliminator.cancelling(counts.into_iter()) else { continue };
            let mut parts = Weighting::new(&encoding.skeleton, self.place_count, &weights)
                .over(segment, &encoding.skeleton)
                .to_vec();
            parts.push((RowId::new(index), Arc::new(vec![(0, scale)])));
            let derivation = Derivation { parts };
            if Combination::new(program, &derivation.multipliers()).is_some_and(|sum| sum.add_to(&mut encoding.program))
            {
                search.add_derived(&encoding.program, derivation);
            }
        }
    }
}

impl Weighting {
    fn new(skeleton: &Skeleton, place_count: u32, weights: &[(u32, i64)]) -> Self {
        let (places, choices) = weights.split_at(weights.partition_point(|&(label, _)| label < place_count));
        let mut shifted = Weights::new();
        for (owner, own) in &places.iter().copied().chunk_by(|&(place, _)| skeleton.owner_of(place as usize)) {
            let own: Weights = own.collect();
            // Shift an automaton's weights so that the commonest is 0, for the shortest row.
            let states =
                owner.map(|owner| skeleton.owners[owner].clone()).filter(|states| 2 * own.len() > states.len());
            let commonest = own.iter().map(|&(_, weight)| weight).sorted().dedup_with_count().max();
            match states.zip(commonest) {
                Some((states, (count, shift))) if count > states.len() - own.len() => {
                    let weight = |place: u32| {
                        own.binary_search_by_key(&place, |&(other, _)| other).map_or(0, |found| own[found].1)
                    };
                    shifted.extend(
                        states
                            .map(narrow)
                            .map(|place| (place, weight(place) - shift))
                            .filter(|&(_, weight)| weight != 0),
                    );
                }
                _ => shifted.extend(own),
            }
        }
        Self {
            places: Arc::new(shifted),
            choices: Arc::new(choices.iter().map(|&(label, weight)| (label - place_count, weight)).collect()),
        }
    }

    fn over(&self, segment: &Segment, skeleton: &Skeleton) -> [(RowId, Arc<Weights>); 2] {
        let first_choice = RowId::new(segment.first_row.index() + skeleton.place_count());
        [(segment.first_row, Arc::clone(&self.places)), (first_choice, Arc::clone(&self.choices))]
    }
}
