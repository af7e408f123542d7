//! From the solver's floating-point numbers to integers.

use approx::{abs_diff_eq, relative_eq};

/// A float is taken for an integer or a fraction if it is this close.
const TOLERANCE: f64 = 1e-6;

/// Integers up to this size are exact as floats.
const EXACT: f64 = (1_u64 << 53) as f64;

/// The integer that a value stands for, if any.
pub fn as_integer(value: f64) -> Option<i64> {
    (value.abs() < EXACT && abs_diff_eq!(value, value.round(), epsilon = TOLERANCE)).then(|| value.round() as i64)
}

/// The greatest integer that is not clearly above the value.
pub fn floor(value: f64) -> i64 {
    (value + TOLERANCE).floor().clamp(-EXACT, EXACT) as i64
}

/// Integers in the same proportions as the entries of a ray, with those below `noise` times the
/// largest taken for zero.
pub fn integer_ray(ray: &[f64], noise: f64) -> Option<Vec<i64>> {
    let cutoff = noise * ray.iter().fold(0.0_f64, |largest, entry| largest.max(entry.abs()));
    let magnitudes = || ray.iter().map(|entry| entry.abs()).filter(|&magnitude| magnitude > cutoff);
    let mut scale = 1.0 / magnitudes().reduce(f64::min)?;
    for magnitude in magnitudes() {
        scale *= denominator(magnitude * scale)?;
    }
    ray.iter()
        .map(|&entry| {
            if entry.abs() > cutoff {
                Some(entry * scale).filter(|scaled| scaled.abs() < EXACT).map(|scaled| scaled.round() as i64)
            } else {
                Some(0)
            }
        })
        .collect()
}

/// The least multiplier that makes a value whole, by continued fractions.
fn denominator(value: f64) -> Option<f64> {
    let (mut previous, mut current, mut rest) = (0.0, 1.0, value);
    while current < 1e7 {
        let multiple: f64 = value * current;
        if relative_eq!(multiple, multiple.round(), epsilon = TOLERANCE, max_relative = 1e-10) {
            return Some(current);
        }
        rest = 1.0 / rest.fract();
        (previous, current) = (current, rest.floor() * current + previous);
    }
    None
}
