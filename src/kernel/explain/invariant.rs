//! The cubes of an inductive invariant, as states that never occur.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::words::{self, Words};
use crate::kernel::encode::{Case, Incidence};
use crate::kernel::proof::induction::{Formula, Invariant, Literal, Quantity, Set, System, Term, Values};
use crate::model::{Network, Place};

/// A set shows no more states than this, once it is folded.
const MOST_STATES: usize = 6;
/// The names of the indices in a folded line.
const INDICES: [&str; 6] = ["i", "j", "k", "l", "m", "n"];

/// Words for the literals of one system.
struct CubeWords<'a> {
    words: Words<'a>,
    network: &'a Network,
    system: &'a System,
}

/// `P in CS, Q in CS and Turn = 1`.
pub fn cube_text(incidence: &Incidence, system: &System, cube: &[Literal]) -> String {
    let own = CubeWords { words: Words::new(incidence), network: &incidence.network, system };
    words::list(cube.iter().map(|literal| own.literal(literal)).collect(), "and")
}

impl CubeWords<'_> {
    fn literal(&self, literal: &Literal) -> String {
        let space = &self.system.space;
        if let Values::Among(set) = &literal.values {
            return match space.quantity(literal.var, 0) {
                Some(Quantity::Tokens(place)) if let Place::State(id, _) = self.network.place(place) => {
                    among(self.words.process(id.index()), &self.network.automaton(id).states, set)
                }
                _ => self.phases(set),
            };
        }
        let (terms, least) = space.comparison(literal);
        let sign = if terms.iter().any(|term| term.weight > 0) { 1 } else { -1 };
        let sum = words::sum(terms.iter().map(|term| (sign * term.weight, self.term(term))), 0);
        match (sign * least, sign > 0) {
            (bound, true) => format!("{sum} >= {bound}"),
            (0, false) if terms.len() == 1 && space.domain(literal.var) != Values::ANY_INTEGER => format!("{sum} == 0"),
            (bound, false) => format!("{sum} <= {bound}"),
        }
    }

    fn term(&self, term: &Term) -> String {
        match self.system.space.quantity(term.var, term.value) {
            Some(Quantity::Tokens(place)) => self.words.tokens(place.index()),
            Some(Quantity::Tally(number)) => {
                let counts = self.system.tallies[number as usize].iter();
                let count =
                    |&(event, weight): &(_, i64)| (weight.into(), format!("count({})", self.network.event(event).name));
                let text = words::sum(counts.map(count), 0);
                if text.contains(' ') { format!("({text})") } else { text }
            }
            _ => "ERROR".into(),
        }
    }

    fn phases(&self, set: &Set) -> String {
        let last = self.system.space.size(self.system.space.phase()).unwrap_or(1) - 1;
        match (set.count(), set.contains(last), self.system.is_failing) {
            (1, true, true) => "the run at ERROR".into(),
            (1, true, false) => "the run in the property's last stage".into(),
            (count, false, true) if count == last => "no ERROR".into(),
            _ => format!("the run in stage {} of the property", set.iter().map(|phase| phase + 1).join(" or ")),
        }
    }
}

/// `P in A or B`, or `P not in C` if that is shorter.
fn among(process: &str, states: &[String], set: &Set) -> String {
    let [inside, outside] = [true, false].map(|is_in| {
        let mut names = patterns(states, &|state| set.contains(state as u32) == is_in);
        if names.len() > MOST_STATES {
            let more = format!("{} more", names.len() - (MOST_STATES - 1));
            names.splice(MOST_STATES - 1.., [more]);
        }
        names
    });
    if inside.is_empty() {
        format!("{process} at ERROR")
    } else if outside.is_empty() {
        format!("{process} not at ERROR")
    } else if inside.len() <= outside.len() {
        format!("{process} in {}", inside.join("/"))
    } else {
        format!("{process} not in {}", outside.join("/"))
    }
}

/// The members' names, with `*` for an index where all the states that differ only there are members.
fn patterns(states: &[String], is_member: &dyn Fn(usize) -> bool) -> Vec<String> {
    let forms = |name: &str| {
        let (between, indices) = split(name);
        let masks = (0..1u32 << indices.len().min(4)).sorted_by_key(|mask| mask.count_zeros());
        let index = |mask: u32, position: usize| {
            if position < 4 && mask >> position & 1 == 1 { "*".into() } else { indices[position].to_string() }
        };
        masks.map(|mask| joined(&between, (0..indices.len()).map(|position| index(mask, position)))).collect_vec()
    };
    let forms = states.iter().map(|name| forms(name)).collect_vec();
    let mut tallies: FxHashMap<&str, (usize, bool)> = FxHashMap::default();
    for (state, own) in forms.iter().enumerate() {
        for form in own {
            let tally = tallies.entry(form).or_insert((0, true));
            *tally = (tally.0 + 1, tally.1 && is_member(state));
        }
    }
    let members = forms.iter().enumerate().filter(|&(state, _)| is_member(state));
    // Of the forms that cover the most states, the last has the fewest stars.
    let widest = members
        .filter_map(|(_, own)| own.iter().filter(|form| tallies[&form[..]].1).max_by_key(|form| tallies[&form[..]].0));
    widest.unique().cloned().collect()
}

/// The indices in a text, and what stands between them. A number after a space is no index.
fn split(text: &str) -> (Vec<&str>, Vec<u32>) {
    let (mut between, mut indices, mut start, mut position) = (Vec::new(), Vec::new(), 0, 0);
    for run in text.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit()) {
        let end = position + run.len();
        if text[..position].ends_with(['.', '[', '(', ','])
            && let Ok(index) = text[position..end].parse()
        {
            between.push(&text[start..position]);
            indices.push(index);
            start = end;
        }
        position = end;
    }
    between.push(&text[start..]);
    (between, indices)
}

fn joined(between: &[&str], indices: impl Iterator<Item = String>) -> String {
    between.iter().map(|&text| text.to_string()).interleave(indices).collect()
}

/// One line for each family of cubes that differ only in their indices, those nearest the property first.
pub fn lines(invariant: &Invariant, incidence: &Incidence, case: &Case, ceiling: Option<i128>) -> Vec<String> {
    let (words, network) = (Words::new(incidence), &*incidence.network);
    let Ok(mut system) = System::new(network, case, ceiling) else { return Vec::new() };
    let atoms = invariant.atoms.iter().map(|atom| atom.read(&mut system.space)).collect_vec();
    let own = CubeWords { words, network, system: &system };
    let texts = atoms
        .iter()
        .map(|atom| if let Ok(Formula::Literal(literal)) = atom { own.literal(literal) } else { String::new() })
        .collect_vec();
    let shapes = texts.iter().map(|text| split(text)).collect_vec();
    let cubes = invariant.cubes.iter().map(|cube| {
        let sorted = cube
            .iter()
            .map(|&atom| atom as usize)
            .filter(|&atom| atom < texts.len())
            .sorted_by_key(|&atom| &shapes[atom])
            .collect_vec();
        let shape = sorted.iter().map(|&atom| &shapes[atom].0).collect_vec();
        (shape, sorted)
    });
    let mut families: FxHashMap<_, (usize, Vec<Vec<usize>>)> = FxHashMap::default();
    for (position, (shape, cube)) in cubes.enumerate() {
        families.entry(shape).or_insert((position, Vec::new())).1.push(cube);
    }
    let lines = families.into_values().sorted().map(|(_, cubes)| {
        let text = words::list(cubes[0].iter().map(|&atom| texts[atom].clone()).collect(), "and");
        let indices = |cube: &Vec<usize>| cube.iter().flat_map(|&atom| shapes[atom].1.iter().copied()).collect_vec();
        folded(&text, &cubes.iter().map(indices).collect_vec())
    });
    let needed = invariant.automata(network);
    let names = words::list(needed.iter().map(|id| own.words.process(id.index()).to_string()).collect(), "and");
    let (count, all) = (needed.len(), network.automata().len());
    let heading =
        (count > 0 && 2 * count <= all).then(|| format!("the proof needs {count} of {all} processes: {names}"));
    heading.into_iter().chain(lines).collect()
}

/// A text with a letter for each index that varies among the members of its family.
fn folded(text: &str, members: &[Vec<u32>]) -> String {
    let (between, first) = split(text);
    let column = |position: usize| members.iter().map(|member| member[position]).collect_vec();
    let columns = (0..members[0].len()).map(column).collect_vec();
    let varying = columns.iter().filter(|column| !column.iter().all_equal()).unique().collect_vec();
    if members.len() == 1 {
        return format!("never {text}");
    } else if first != members[0] || varying.len() > INDICES.len() {
        return format!("never {text} (and {} like it)", members.len() - 1);
    }
    let letter = |column: &Vec<u32>| {
        varying.iter().position(|other| *other == column).map_or(column[0].to_string(), |found| INDICES[found].into())
    };
    let text = joined(&between, columns.iter().map(letter));
    let sizes = varying.iter().map(|column| column.iter().unique().count()).collect_vec();
    let (letters, count) = (INDICES[..varying.len()].join(", "), members.len());
    let range = |column: &[u32]| column.iter().minmax().into_option().map(|(&low, &high)| (low, high));
    let spans = varying.iter().filter_map(|column| range(column)).collect_vec();
    let is_dense = spans.iter().zip(&sizes).all(|(span, &size)| (span.1 - span.0) as usize + 1 == size);
    let all = spans.iter().zip(INDICES).map(|((low, high), letter)| format!("[{letter}:{low}..{high}]")).join("");
    if is_dense && count == sizes.iter().fold(1usize, |all, &size| all.saturating_mul(size)) {
        return format!("forall {all} never {text}");
    }
    if let [left, right] = varying[..]
        && is_dense
        && let (low, high) = (spans[0].0.min(spans[1].0), spans[0].1.max(spans[1].1))
        && let size = (high - low) as usize + 1
    {
        let pairs = || left.iter().zip(right);
        if count == size * (size - 1) && pairs().all(|(left, right)| left != right) {
            return format!("forall [i:{low}..{high}][j:{low}..{high}] with i != j, never {text}");
        } else if count == size * (size - 1) / 2 && pairs().all(|(left, right)| left < right) {
            return format!("forall [i:{low}..{high}][j:{low}..{high}] with i < j, never {text}");
        }
    }
    let example = varying.iter().map(|column| column[0]).join(", ");
    format!("never {text}, for {count} choices of {letters} such as {example}")
}
