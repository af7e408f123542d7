//! Conditions on one point of a run: linear comparisons and enabledness, joined by connectives.

use std::ops::Not;

use super::{EventId, EventSet, PlaceId};

/// A weighted sum of event counts and token counts, plus a constant.
///
/// Front ends keep each coefficient within 32 bits and the constant within 62, so that a value
/// always fits in `i128`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub counts: Vec<(EventId, i64)>,
    pub tokens: Vec<(PlaceId, i64)>,
    pub constant: i64,
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    /// The tokens in one place.
    pub fn of_place(place: PlaceId) -> Self {
        Self { tokens: vec![(place, 1)], ..Self::default() }
    }

    /// `self + weight * other`, unless a number outgrows its limit.
    pub fn plus(&self, weight: i64, other: &Self) -> Option<Self> {
        fn added<K: Ord + Copy>(own: &[(K, i64)], weight: i64, other: &[(K, i64)]) -> Option<Vec<(K, i64)>> {
            let mut terms = own.to_vec();
            for &(key, factor) in other {
                terms.push((key, i32::try_from(factor.checked_mul(weight)?).ok()?.into()));
            }
            merge_terms(&mut terms);
            terms.iter().all(|term| i32::try_from(term.1).is_ok()).then_some(terms)
        }
        let constant = self
            .constant
            .checked_add(other.constant.checked_mul(weight)?)
            .filter(|sum| sum.unsigned_abs() < 1 << 62)?;
        let (counts, tokens) =
            (added(&self.counts, weight, &other.counts)?, added(&self.tokens, weight, &other.tokens)?);
        Some(Self { counts, tokens, constant })
    }

    /// The same sum with its terms sorted, merged and non-zero, as engines expect them.
    pub fn normalised(mut self) -> Self {
        merge_terms(&mut self.counts);
        merge_terms(&mut self.tokens);
        self
    }

    /// The sum with every sign changed.
    pub fn negated(&self) -> Self {
        Self {
            counts: self.counts.iter().map(|&(event, weight)| (event, weight.strict_neg())).collect(),
            tokens: self.tokens.iter().map(|&(place, weight)| (place, weight.strict_neg())).collect(),
            constant: self.constant.strict_neg(),
        }
    }

    pub fn value(&self, at: &impl Valuation) -> i128 {
        let counts = self.counts.iter().map(|&(event, weight)| i128::from(weight) * i128::from(at.count(event)));
        counts.fold(self.tokens_value(&|place| at.tokens(place)), i128::strict_add)
    }

    /// The value without the counts of events.
    #[inline]
    pub fn tokens_value(&self, tokens: &impl Fn(PlaceId) -> i64) -> i128 {
        let terms = self.tokens.iter().map(|&(place, weight)| i128::from(weight) * i128::from(tokens(place)));
        terms.fold(self.constant.into(), i128::strict_add)
    }
}

/// Sorts weighted terms by key, adds up those with equal keys and drops the zeros.
pub fn merge_terms<K: Ord + Copy>(terms: &mut Vec<(K, i64)>) {
    terms.sort_unstable_by_key(|&(key, _)| key);
    terms.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            kept.1 = kept.1.strict_add(later.1);
        }
        same
    });
    terms.retain(|&(_, weight)| weight != 0);
}

/// One point of a run, as conditions see it.
pub trait Valuation {
    /// Occurrences of the event since the current interval began.
    fn count(&self, event: EventId) -> i64;
    fn tokens(&self, place: PlaceId) -> i64;
    /// Whether the event can be the next step, priority considered. None can after ERROR.
    fn enabled(&self, event: EventId) -> bool;
    /// Whether no event is enabled although the run has not failed.
    fn stuck(&self) -> bool;
    /// Whether the run has reached ERROR.
    fn failed(&self) -> bool;
}

/// A statement about one point of a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The sum is at least zero.
    NonNegative(Linear),
    /// One of the events can be the next step.
    Enabled(EventSet),
    /// No event is enabled, and the run has not failed.
    Stuck,
    /// The run has reached ERROR.
    Failed,
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    pub fn constant(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

    /// `sum >= least`, normalised.
    pub fn at_least(sum: Linear, least: i64) -> Self {
        let sum = Linear { constant: sum.constant.strict_sub(least), ..sum }.normalised();
        if sum.counts.is_empty() && sum.tokens.is_empty() {
            Self::constant(sum.constant >= 0)
        } else {
            Self::NonNegative(sum)
        }
    }

    /// The conjunction, flattened and with constants folded.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(true, parts)
    }

    /// The disjunction, flattened and with constants folded.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join(false, parts)
    }

    fn join(conjunction: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        for part in parts {
            match part {
                Self::All(inner) if conjunction => joined.extend(inner),
                Self::Any(inner) if !conjunction => joined.extend(inner),
                _ if part.as_constant().is_some() => return part,
                _ => joined.push(part),
            }
        }
        match joined.len() {
            1 => joined.swap_remove(0),
            _ if conjunction => Self::All(joined),
            _ => Self::Any(joined),
        }
    }

    /// The run ends here, stuck or at ERROR.
    pub fn ended() -> Self {
        Self::Any(vec![Self::Stuck, Self::Failed])
    }

    /// The truth value, if this is literally `TRUE` or `FALSE`.
    pub fn as_constant(&self) -> Option<bool> {
        match self {
            Self::All(parts) if parts.is_empty() => Some(true),
            Self::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    pub fn holds(&self, at: &impl Valuation) -> bool {
        match self {
            Self::NonNegative(sum) => sum.value(at) >= 0,
            Self::Enabled(events) => events.iter().any(|event| at.enabled(event)),
            Self::Stuck => at.stuck(),
            Self::Failed => at.failed(),
            Self::Not(inner) => !inner.holds(at),
            Self::All(parts) => parts.iter().all(|part| part.holds(at)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(at)),
        }
    }

    /// The truth of a guard or an assumption, whose atoms compare tokens.
    pub fn holds_of_tokens(&self, tokens: &impl Fn(PlaceId) -> i64) -> bool {
        self.holds_if(&mut |sum| sum.tokens_value(tokens) >= 0)
    }

    /// The truth of a guard or an assumption, given that of each comparison. No comparison is
    /// negated, so it is true wherever at least these are.
    pub fn holds_if(&self, is_true: &mut impl FnMut(&Linear) -> bool) -> bool {
        match self {
            Self::NonNegative(sum) => is_true(sum),
            Self::All(parts) => parts.iter().all(|part| part.holds_if(is_true)),
            Self::Any(parts) => parts.iter().any(|part| part.holds_if(is_true)),
            Self::Enabled(_) | Self::Stuck | Self::Failed | Self::Not(_) => unreachable!("it only compares tokens"),
        }
    }

    /// The same connectives over replaced atoms, with constants folded.
    pub fn map_atoms(&self, replace: &mut impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Not(inner) => !inner.map_atoms(replace),
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map_atoms(replace))),
            Self::Any(parts) => Self::any(parts.iter().map(|part| part.map_atoms(replace))),
            atom => replace(atom),
        }
    }

    /// The conditions under the connectives, from left to right.
    pub fn atoms(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Self::Not(inner) => pending.push(inner),
                    Self::All(parts) | Self::Any(parts) => pending.extend(parts.iter().rev()),
                    atom => return Some(atom),
                }
            }
        })
    }

    /// Whether it depends on event counts and not on the state alone.
    pub fn has_counts(&self) -> bool {
        self.atoms().any(|atom| matches!(atom, Self::NonNegative(sum) if !sum.counts.is_empty()))
    }
}

impl Default for Condition {
    fn default() -> Self {
        Self::TRUE
    }
}

/// Pushes the negation inwards, so that `Not` only ever wraps `Enabled`, `Stuck` or `Failed`.
impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::NonNegative(sum) => Self::at_least(sum.negated(), 1),
            Self::Not(inner) => *inner,
            Self::All(parts) => Self::any(parts.into_iter().map(Self::not)),
            Self::Any(parts) => Self::all(parts.into_iter().map(Self::not)),
            atom => Self::Not(Box::new(atom)),
        }
    }
}
