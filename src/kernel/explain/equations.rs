//! Sums of flow equations, as statements about every reachable state.
//!
//! Weights that a proof puts on the equations of any part of a run can as well be put on those of a
//! whole run, so no line has to say which part it is about.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use num_integer::Integer;
use rustc_hash::FxHashSet;

use super::words::{Words, list, sum};
use crate::kernel::encode::{Encoding, Incidence};
use crate::kernel::ilp::{Meaning, RowId};
use crate::kernel::proof::Combination;
use crate::model::EventId;

/// Weights for the balance rows of places and the synchronisation rows of choices.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Weighting {
    pub places: Vec<(u32, i64)>,
    pub choices: Vec<(u32, i64)>,
}

pub struct Equations {
    /// The program of all finite runs.
    whole: Encoding,
    /// The events that are not the first of their action.
    variants: Vec<EventId>,
    seen: FxHashSet<Weighting>,
    shown: Vec<Combination>,
    /// The places whose equations are used in a form that would tell a designer nothing.
    summarised: BTreeSet<usize>,
}

impl Equations {
    pub fn new(incidence: Arc<Incidence>) -> Self {
        let (seen, shown, summarised) = Default::default();
        let variants =
            incidence.network.event_ids().filter(|&event| incidence.network.action(event) != event).collect();
        Self { whole: Encoding::of_runs(incidence), variants, seen, shown, summarised }
    }

    pub fn add(&mut self, weighting: Weighting, shows_counts: bool) {
        let Encoding { incidence, program, segments, .. } = &self.whole;
        let is_of_product = weighting.places.iter().any(|&(place, _)| place as usize >= incidence.place_count())
            || weighting.choices.iter().any(|&(choice, _)| choice as usize >= incidence.choices.len());
        if is_of_product || !self.seen.insert(weighting.clone()) {
            return;
        }
        let first = segments[0].first_row.index();
        let row = |first: usize| move |&(offset, weight): &(u32, i64)| (RowId::new(first + offset as usize), weight);
        let choices = weighting.choices.iter().map(row(first + incidence.place_count()));
        let mut rows = weighting.places.iter().map(row(first)).chain(choices).collect_vec();
        // A derived first value is shown as its sum of parameters. Those rows come first.
        for (index, (place, _)) in incidence.network.derived().iter().enumerate() {
            let is_changed = self.whole.points[0][place.index()] != self.whole.points[1][place.index()];
            let own = weighting.places.iter().filter(|&&(other, _)| other == place.0 && is_changed);
            rows.extend(own.map(|&(_, weight)| (RowId::new(index), weight.saturating_neg())));
        }
        let Some(mut sum) = Combination::new(program, &rows) else { return };
        let counts_whole_actions = merge_variants(&mut sum, &self.whole, &self.variants);
        let is_raw = !counts_whole_actions
            || sum.terms.iter().any(|(var, _)| match program.columns[var.index()].meaning {
                Meaning::Flow { flow, .. } => !shows_counts || flow as usize >= incidence.event_count(),
                _ => false,
            });
        if is_raw {
            self.summarised.extend(weighting.places.iter().map(|&(place, _)| place as usize));
        } else if !sum.terms.is_empty() && !self.is_size(&sum) {
            self.shown.push(sum);
        }
    }

    /// That a single process is in exactly one of its states goes without saying.
    fn is_size(&self, sum: &Combination) -> bool {
        let owners = sum.terms.iter().map(|&(var, weight)| match self.whole.program.columns[var.index()].meaning {
            Meaning::Tokens { place, .. } if weight == sum.rhs => self.whole.incidence.owner_of(place as usize),
            _ => None,
        });
        owners.dedup().exactly_one().is_ok_and(|owner| owner.is_some())
    }

    pub fn lines(&self) -> Vec<String> {
        let words = Words::new(&self.whole.incidence);
        let mut lines = self.shown.iter().map(|sum| self.text(sum, &words)).collect_vec();
        if !self.summarised.is_empty() {
            let owners = self.summarised.iter().map(|&place| words.holder(place)).dedup().collect();
            lines
                .push(format!("what enters a state or a counter stays there or leaves it, in {}", list(owners, "and")));
        }
        lines
    }

    /// Counts on the left and tokens on the right, or else the positive terms on the left.
    fn text(&self, equation: &Combination, words: &Words) -> String {
        let meaning = |position: usize| self.whole.program.columns[equation.terms[position].0.index()].meaning;
        let weight = |position: usize| equation.terms[position].1;
        let all = 0..equation.terms.len();
        let (counts, tokens): (Vec<_>, Vec<_>) =
            all.clone().partition(|&term| matches!(meaning(term), Meaning::Flow { .. }));
        let is_mixed = !counts.is_empty() && !tokens.is_empty();
        let last = equation.terms.len() - 1;
        let sign = match is_mixed {
            true if counts.iter().any(|&count| weight(count).signum() != weight(last).signum()) => {
                -weight(last).signum()
            }
            false if equation.rhs != 0 && !matches!(meaning(0), Meaning::Tokens { point: 0, .. }) => {
                equation.rhs.signum()
            }
            _ => weight(last).signum(),
        };
        let unit = sign * all.clone().fold(equation.rhs, |divisor, term| weight(term).gcd(&divisor));
        let (left, right) = if is_mixed { (counts, tokens) } else { all.partition(|&term| weight(term) / unit > 0) };
        let side = |terms: Vec<usize>, unit: i128, constant| {
            sum(terms.into_iter().map(|term| (weight(term) / unit, words.quantity(meaning(term)))), constant)
        };
        format!("{} = {}", side(left, unit, 0), side(right, -unit, equation.rhs / unit))
    }
}

/// Leaves one count for each action. Says whether that is right: all its variants had the same weight.
fn merge_variants(sum: &mut Combination, whole: &Encoding, variants: &[EventId]) -> bool {
    let (network, flows) = (&whole.incidence.network, &whole.segments[0].flows);
    let weight = |event: EventId| {
        let position = sum.terms.binary_search_by_key(&flows[event.index()], |&(var, _)| var);
        position.map_or(0, |found| sum.terms[found].1)
    };
    let is_right = variants.iter().all(|&event| weight(event) == weight(network.action(event)));
    sum.terms.retain(|(var, _)| variants.binary_search_by_key(var, |event| flows[event.index()]).is_err());
    is_right
}
