//! The values after `-D` in a batch: lists, ranges and growing sizes.

use itertools::Either;

use crate::cli::arguments::definition;

/// The largest constant that FSP has.
const LARGEST: i64 = i32::MAX as i64;

/// Reads `NAME=VALUES`.
pub fn sweep(text: &str) -> Result<(String, String), String> {
    let (name, values) = definition(text)?;
    if items(&values).next().is_none() {
        return Err("expected a value after `=`, such as N=10".into());
    }
    for item in items(&values).filter(|item| item.contains("..")) {
        match range(item) {
            None => return Err(format!("`{item}` is no range of whole numbers, such as 2..50 or 2..")),
            Some((first, Some(last))) if first > last => return Err(format!("the range `{item}` is empty")),
            Some((..0, None)) => return Err(format!("`{item}` starts below 0")),
            Some(_) => {}
        }
    }
    Ok((name, values))
}

fn items(values: &str) -> impl Iterator<Item = &str> {
    values.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn range(item: &str) -> Option<(i64, Option<i64>)> {
    let (first, last) = item.split_once("..")?;
    let last = if last.is_empty() { None } else { Some(last.trim().parse().ok()?) };
    Some((first.trim().parse().ok()?, last))
}

/// Each value of a list. A range without an end stays as it is.
pub fn expand(values: &str) -> impl Iterator<Item = String> {
    items(values).flat_map(|item| match range(item) {
        Some((first, Some(last))) => Either::Left((first..=last).map(|value| value.to_string())),
        _ => Either::Right(std::iter::once(item.to_owned())),
    })
}

/// The sizes of a range without an end: its start, then 1, 2, 3, 4, 6, 8, 12 and so on. With
/// steps of one, an engine that scales well would take thousands of runs to miss.
pub fn growing(value: &str) -> Option<Vec<i64>> {
    let (first, None) = range(value)? else { return None };
    let steps = (0..31).flat_map(|power| [2 << power, 3 << power]);
    let later = [1].into_iter().chain(steps).filter(|&size| first < size && size <= LARGEST);
    Some([first].into_iter().chain(later).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_ranges_and_growing_sizes() {
        assert_eq!(Vec::from_iter(expand("-1..1, 2*M,7..7,9..")), ["-1", "0", "1", "2*M", "7", "9.."]);
        assert_eq!(growing("0..").unwrap()[..8], [0, 1, 2, 3, 4, 6, 8, 12]);
        assert_eq!(growing("1000000000..").unwrap(), [1_000_000_000, 1 << 30, 3 << 29]);
        assert_eq!((growing("5"), growing("5..6")), (None, None));
        for bad in ["N=5..2", "N=..5", "N=1..M", "N=1...3", "N=-1..", "N=,"] {
            assert!(sweep(bad).is_err(), "{bad}");
        }
    }
}
