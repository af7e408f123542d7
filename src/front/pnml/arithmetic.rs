//! The numbers in the contest's formulas, kept exact and linear.

use super::xml::{Element, Fault, Read};
use crate::front::net::NUMBER_LIMIT;
use crate::model::{Condition, Linear};

/// What `Linear` promises engines.
const LARGEST_WEIGHT: i64 = i32::MAX as i64;

/// A sum over a positive divisor, rounded down. A comparison with one such quotient is still linear.
#[derive(Clone)]
pub(super) struct Number {
    sum: Linear,
    divisor: i64,
}

impl From<Linear> for Number {
    fn from(sum: Linear) -> Self {
        Self { sum: sum.normalised(), divisor: 1 }
    }
}

fn not_linear(element: &Element) -> Fault {
    let hint = "tokens can be added, subtracted and multiplied by constants, and a comparison may have one quotient";
    element.fault(format!("this <{}> is not linear", element.name)).hint(hint)
}

/// `left + factor * right`, if that is within the limits.
fn combined(mut left: Linear, factor: i64, right: &Linear, element: &Element) -> Read<Linear> {
    let within = |value: i128, limit: i64| {
        let error = || element.fault("a number here is too large").hint("a factor may be 2^31, and a constant 10^18");
        if value.abs() <= limit.into() { Ok(value as i64) } else { Err(error()) }
    };
    let scaled = |value: i64| i128::from(value) * i128::from(factor);
    left.constant = within(i128::from(left.constant) + scaled(right.constant), NUMBER_LIMIT)?;
    for &(place, weight) in &right.tokens {
        left.tokens.push((place, within(scaled(weight), LARGEST_WEIGHT)?));
    }
    let sum = left.normalised();
    for &(_, weight) in &sum.tokens {
        within(weight.into(), LARGEST_WEIGHT)?;
    }
    Ok(sum)
}

impl Number {
    pub fn constant(constant: i64) -> Self {
        Linear { constant, ..Linear::default() }.into()
    }

    fn as_constant(&self) -> Option<i64> {
        self.sum.tokens.is_empty().then(|| self.sum.constant.div_euclid(self.divisor))
    }

    pub fn plus(self, other: Self, element: &Element) -> Read<Self> {
        let (quotient, whole) = if other.divisor == 1 { (self, other) } else { (other, self) };
        if whole.divisor != 1 {
            return Err(not_linear(element));
        }
        Ok(Self { sum: combined(quotient.sum, quotient.divisor, &whole.sum, element)?, divisor: quotient.divisor })
    }

    pub fn minus(self, other: Self, element: &Element) -> Read<Self> {
        // -floor(s / d) = floor((d - 1 - s) / d)
        let sum = combined(Self::constant(other.divisor - 1).sum, -1, &other.sum, element)?;
        self.plus(Self { sum, ..other }, element)
    }

    pub fn times(self, other: Self, element: &Element) -> Read<Self> {
        match (self.as_constant(), other.as_constant()) {
            (Some(factor), _) if other.divisor == 1 => combined(Linear::default(), factor, &other.sum, element),
            (_, Some(factor)) if self.divisor == 1 => combined(Linear::default(), factor, &self.sum, element),
            _ => Err(not_linear(element)),
        }
        .map(Self::from)
    }

    /// Tools round a negative quotient in different ways, so there may be none.
    pub fn over(self, other: Self, element: &Element) -> Read<Self> {
        let divisor = other.as_constant().ok_or_else(|| not_linear(element))?;
        if divisor <= 0 || self.sum.constant < 0 || self.sum.tokens.iter().any(|&(_, weight)| weight < 0) {
            return Err(element.fault("a division needs a positive divisor, and a dividend that cannot be negative"));
        }
        if let Some(dividend) = self.as_constant() {
            return Ok(Self::constant(dividend / divisor));
        }
        let divisor = self.divisor.checked_mul(divisor).filter(|&divisor| divisor <= NUMBER_LIMIT);
        Ok(Self { sum: self.sum, divisor: divisor.ok_or_else(|| element.too_large())? })
    }

    pub fn at_least(&self, least: i64, element: &Element) -> Read<Condition> {
        // A quotient that is rounded down is negative exactly when its dividend is.
        Ok(Condition::at_least(self.clone().minus(Self::constant(least), element)?.sum, 0))
    }
}
