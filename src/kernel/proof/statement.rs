//! A condition as a certificate writes it. Nothing about it is taken on trust.

use serde::{Deserialize, Serialize};

use super::Rejection;
use crate::kernel::ilp::LIMIT;
use crate::model::{Condition, EventId, Linear, Network, PlaceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Statement {
    /// Weighted tokens, weighted counts since the start, and a constant.
    NonNegative(Vec<(PlaceId, i64)>, Vec<(EventId, i64)>, i64),
    Enabled(Vec<EventId>),
    Stuck,
    Failed,
    Not(Box<Statement>),
    All(Vec<Statement>),
    Any(Vec<Statement>),
}

impl From<&Condition> for Statement {
    fn from(condition: &Condition) -> Self {
        match condition {
            Condition::NonNegative(sum) => Self::NonNegative(sum.tokens.clone(), sum.counts.clone(), sum.constant),
            Condition::Enabled(events) => Self::Enabled(events.iter().collect()),
            Condition::Stuck => Self::Stuck,
            Condition::Failed => Self::Failed,
            Condition::Not(inner) => Self::Not(Box::new(Self::from(&**inner))),
            Condition::All(parts) => Self::All(parts.iter().map(Self::from).collect()),
            Condition::Any(parts) => Self::Any(parts.iter().map(Self::from).collect()),
        }
    }
}

impl Statement {
    /// The condition, if it is one that a front end could have made for this network.
    pub fn condition(&self, network: &Network) -> Result<Condition, Rejection> {
        let is_event = |event: EventId| event.index() < network.events().len();
        let is_weight = |weight: i64| weight.unsigned_abs() <= u32::MAX.into();
        let each = |parts: &[Self]| parts.iter().map(|part| part.condition(network)).collect::<Result<Vec<_>, _>>();
        Ok(match self {
            Self::NonNegative(tokens, counts, constant)
                if tokens.iter().all(|&(place, weight)| place.index() < network.place_count() && is_weight(weight))
                    && counts.iter().all(|&(event, weight)| is_event(event) && is_weight(weight))
                    && (-LIMIT..=LIMIT).contains(constant) =>
            {
                Condition::at_least(Linear { tokens: tokens.clone(), counts: counts.clone(), constant: *constant }, 0)
            }
            Self::Enabled(events) if events.iter().copied().all(is_event) => {
                Condition::Enabled(events.iter().copied().collect())
            }
            Self::NonNegative(..) | Self::Enabled(_) => {
                return Err("a lemma names no place or event, or has a number that is too large".into());
            }
            Self::Stuck => Condition::Stuck,
            Self::Failed => Condition::Failed,
            Self::Not(inner) => !inner.condition(network)?,
            Self::All(parts) => Condition::all(each(parts)?),
            Self::Any(parts) => Condition::any(each(parts)?),
        })
    }
}
