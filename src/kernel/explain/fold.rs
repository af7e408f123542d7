//! Folds texts that differ only in their indices into one with a variable.

use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Fewer texts than this read better as they are.
const SHORTEST_FAMILY: usize = 3;

/// Folds statements, as `forall [i:0..9] at(p[i].EAT) <= 1`.
pub fn fold_lines(lines: Vec<String>) -> Vec<String> {
    fold(fold(lines, "forall", "i"), "forall", "j")
}

/// Folds the terms of a sum, as `sum [k:0..9] at(p[k].EAT)`.
pub fn fold_terms(terms: Vec<String>) -> Vec<String> {
    fold(fold(terms, "sum", "k"), "sum", "l")
}

/// Folds the items of a list, as `any [k:0..9] get[k]`.
pub fn fold_items(items: Vec<String>) -> Vec<String> {
    fold(items, "any", "k")
}

/// A text with its indices taken out. A number after a space is a weight or a bound, and stays.
struct Pattern<'a> {
    between: Vec<&'a str>,
    indices: Vec<i64>,
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        let (mut between, mut indices) = (Vec::new(), Vec::new());
        let (mut start, mut position) = (0, 0);
        for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let end = position + run.len();
            let is_index = run[0].is_ascii_digit() && position > 0 && !text[..position].ends_with([' ', '-', '+']);
            if is_index && let Ok(index) = text[position..end].parse::<u32>() {
                between.push(&text[start..position]);
                indices.push(index.into());
                start = end;
            }
            position = end;
        }
        between.push(&text[start..]);
        Self { between, indices }
    }
}

fn fold(texts: Vec<String>, keyword: &str, variable: &str) -> Vec<String> {
    let mut families: FxHashMap<_, Vec<(Vec<i64>, usize)>> = FxHashMap::default();
    for (position, text) in texts.iter().enumerate() {
        let Pattern { between, indices } = Pattern::new(text);
        families.entry(between).or_default().push((indices, position));
    }
    let mut folded = Vec::new();
    for (between, mut members) in families {
        members.sort_unstable();
        let mut rest = &members[..];
        while let [(first, position), later @ ..] = rest {
            let stride = |from: &[i64], to: &[i64]| from.iter().zip(to).map(|(from, to)| to - from).collect_vec();
            let steps = later.first().map(|(second, _)| stride(first, second)).unwrap_or_default();
            let is_regular = steps.contains(&1) && steps.iter().all(|step| matches!(step, 0 | 1));
            let length = 1 + rest.windows(2).take_while(|pair| stride(&pair[0].0, &pair[1].0) == steps).count();
            if is_regular && length >= SHORTEST_FAMILY {
                let low = steps.iter().position(|&step| step == 1).map_or(0, |leading| first[leading]);
                let text = generalised(&between, first, &steps, low, variable);
                folded.push((*position, format!("{keyword} [{variable}:{low}..{}] {text}", low + length as i64 - 1)));
                rest = &rest[length..];
            } else {
                folded.push((*position, texts[*position].clone()));
                rest = later;
            }
        }
    }
    folded.into_iter().sorted().map(|(_, text)| text).collect()
}

/// The text with the variable, which starts at `low`, for each index that has a step.
fn generalised(between: &[&str], indices: &[i64], steps: &[i64], low: i64, variable: &str) -> String {
    let mut text = between[0].to_string();
    for ((&index, &step), after) in indices.iter().zip(steps).zip(&between[1..]) {
        let value = if index == low { variable.into() } else { format!("{variable}{:+}", index - low) };
        if step == 0 {
            text += &index.to_string();
        } else if text.ends_with(['[', '(', ',', ':']) || text.ends_with("..") {
            text += &value;
        } else {
            text = format!("{}[{value}]", text.strip_suffix('.').unwrap_or(&text));
        }
        text += after;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_folds_but_for_where_it_closes() {
        let lines = (0..5).map(|i| format!("at(p.{i}.EAT) + 2*at(P({}).EAT) <= 1", (i + 1) % 5)).collect();
        let folded = ["forall [i:0..3] at(p[i].EAT) + 2*at(P(i+1).EAT) <= 1", "at(p.4.EAT) + 2*at(P(0).EAT) <= 1"];
        assert_eq!(fold_lines(lines), folded);
    }

    #[test]
    fn pairs_fold_twice_and_a_gap_is_kept() {
        let pairs = (0..3).cartesian_product(0..4).map(|(a, b)| format!("x.{a}.{b}")).collect();
        assert_eq!(fold_lines(pairs), ["forall [j:0..2] forall [i:0..3] x[j][i]"]);
        let terms = [0, 1, 2, 4].map(|k| format!("t{k}")).to_vec();
        assert_eq!(fold_terms(terms), ["sum [k:0..2] t[k]", "t4"]);
    }
}
