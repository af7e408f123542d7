//! Guards on counts, compiled so that each field is read once for each comparison.

use itertools::Itertools;

use super::layout::{Field, Layout, Slot};
use crate::model::{Condition, Linear, Network, Place};

#[derive(Clone, Debug)]
pub enum PackedGuard {
    NonNegative {
        constant: i64,
        counts: Vec<(Field, i64)>,
        /// For a single automaton: the weight of each local state, up to the last that has one.
        states: Vec<(Field, Vec<i64>)>,
    },
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl PackedGuard {
    pub fn new(network: &Network, layout: &Layout, guard: &Condition) -> Self {
        let each = |parts: &[Condition]| parts.iter().map(|part| Self::new(network, layout, part)).collect();
        match guard {
            Condition::NonNegative(sum) => Self::comparison(network, layout, sum),
            Condition::All(parts) => Self::All(each(parts)),
            Condition::Any(parts) => Self::Any(each(parts)),
            Condition::Enabled(_) | Condition::Stuck | Condition::Failed | Condition::Not(_) => {
                unreachable!("a guard only compares tokens")
            }
        }
    }

    fn comparison(network: &Network, layout: &Layout, sum: &Linear) -> Self {
        let owner = |place| if let Place::State(id, _) = network.place(place) { Some(id) } else { None };
        let (mut counts, mut states) = (Vec::new(), Vec::new());
        for (_, terms) in &sum.tokens.iter().chunk_by(|&&(place, _)| owner(place)) {
            let mut table = None;
            for &(place, weight) in terms {
                match layout.slot(place) {
                    Slot::Count(field) => counts.push((field, weight)),
                    Slot::Is(field, state) => {
                        let (_, weights): &mut (_, Vec<i64>) = table.get_or_insert((field, Vec::new()));
                        weights.resize(weights.len().max(state as usize + 1), 0);
                        weights[state as usize] = weights[state as usize].strict_add(weight);
                    }
                }
            }
            states.extend(table);
        }
        Self::NonNegative { constant: sum.constant, counts, states }
    }

    pub fn holds(&self, state: &[u64]) -> bool {
        match self {
            Self::NonNegative { constant, counts, states } => {
                let mut value = i128::from(*constant);
                for (field, weights) in states {
                    value += i128::from(weights.get(field.get(state) as usize).copied().unwrap_or(0));
                }
                for &(field, weight) in counts {
                    value = value.strict_add(i128::from(weight) * i128::from(field.get(state)));
                }
                value >= 0
            }
            Self::All(parts) => parts.iter().all(|part| part.holds(state)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(state)),
        }
    }
}
