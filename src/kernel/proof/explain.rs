//! A proof in the model's own names. This is commentary: nothing here is trusted.

use std::sync::Arc;

use itertools::Itertools;
use num_integer::Integer;
use rustc_hash::FxHashSet;

use super::{Argument, Certificate, Combination, Direction, Fact, Fence, Lemma, Post, Proof, ProofStep, Ray};
use crate::kernel::encode::{Encoding, Names, Occurrence, Skeleton};
use crate::kernel::ilp::{ClauseId, Meaning, Origin, RowId, Var};
use crate::model::{Check, PlaceId};

/// An explanation has no more lines than this, and a line no more terms.
const MOST_LINES: usize = 20;
const MOST_TERMS: usize = 24;

/// The invariants and lemmas that a certificate uses, one a line.
pub fn explain(certificate: &Certificate, check: &Check) -> Vec<String> {
    let plain = Arc::new(Skeleton::new(Arc::clone(&check.network)));
    let mut lines = Vec::new();
    for (case, proof) in certificate.claims(check).iter().flat_map(|claims| &claims.cases) {
        if let Ok(encoding) = proof.encoding(&plain, case) {
            lines.extend(explain_case(encoding, proof));
        }
    }
    let mut lines: Vec<_> = lines.into_iter().unique().collect();
    if lines.len() >= MOST_LINES {
        lines.splice(MOST_LINES - 1.., ["and more".into()]);
    }
    if lines.is_empty() {
        lines.push("the negated property contradicts the shape of the model, with no invariant needed".into());
    }
    lines
}

fn explain_case(mut encoding: Encoding, proof: &Proof) -> Vec<String> {
    let skeleton = Arc::clone(&encoding.skeleton);
    let names = Names::new(&skeleton);
    let windows = skeleton.network.automata().len()..skeleton.owners.len();
    let mut lines: Vec<_> =
        windows.map(|owner| format!("{} run in step", names.owner(owner).replace("||", " and "))).collect();
    lines.extend(proof.cuts.iter().map(|cut| {
        let event = cut.event.and_then(|event| skeleton.network.events().get(event.index()));
        let at = if cut.at == Occurrence::First { "first" } else { "last" };
        format!("a run is cut at a {at} {}", event.map_or("step", |event| &event.name))
    }));
    let (mut sums, mut used, mut lemmas) = (Vec::new(), Vec::new(), Vec::new());
    for step in &proof.steps {
        let known = encoding.program.clauses.len();
        match step {
            ProofStep::Combine(multipliers) => {
                Combination::new(&encoding.program, multipliers).inspect(|sum| _ = sum.add_to(&mut encoding.program));
            }
            ProofStep::Lemma(lemma) => {
                lemmas.extend(lemma.apply(&mut encoding).ok().map(|()| (lemma, known..encoding.program.clauses.len())));
            }
            ProofStep::Tighten(fact) => used.push(*fact),
            ProofStep::Learn { clause, by } => {
                encoding.program.clause(clause.clone(), Origin::Derived);
                match by {
                    Argument::Chain(facts) => used.extend(facts),
                    Argument::Farkas(Ray { rows, .. }) | Argument::Divisibility(rows) => sums.push(rows.clone()),
                }
            }
        }
    }
    sums.extend(used.iter().filter_map(|fact| if let Fact::Row(row) = fact { Some(vec![(*row, 1)]) } else { None }));
    let used: FxHashSet<_> = used.into_iter().collect();
    lemmas.retain(|(_, clauses)| clauses.clone().any(|clause| used.contains(&Fact::Clause(ClauseId::new(clause)))));
    lines.extend(lemmas.into_iter().map(|(lemma, _)| lemma_text(lemma, &names, &skeleton)).unique().take(MOST_LINES));
    // The other rows state the negated property, and are no facts about the model.
    let is_about_model = |row: RowId| {
        let origin = encoding.program.rows.get(row.index()).map(|row| row.origin);
        matches!(
            origin,
            Some(Origin::Balance { .. } | Origin::Synchronisation { .. } | Origin::Window { .. } | Origin::Derived)
        )
    };
    let sums =
        sums.into_iter().unique().map(|rows| rows.into_iter().filter(|&(row, _)| is_about_model(row)).collect_vec());
    let sums = sums.filter_map(|rows| Combination::new(&encoding.program, &rows));
    let (sizes, others): (Vec<_>, Vec<_>) = sums.partition(|sum| is_size(sum, &encoding));
    let shown = if others.is_empty() && lines.is_empty() { sizes } else { others };
    let equations = shown.iter().filter_map(|sum| equation_text(sum, &encoding, &names)).take(MOST_LINES);
    lines.into_iter().chain(equations).collect()
}

/// That a process is in exactly one of its states goes without saying.
fn is_size(sum: &Combination, encoding: &Encoding) -> bool {
    let owner = |&(var, weight): &(Var, i128)| match encoding.program.columns[var.index()].meaning {
        Meaning::Tokens { point, place } => Some((point, encoding.skeleton.owner_of(place as usize)?, weight)),
        _ => None,
    };
    sum.terms.iter().map(owner).all_equal_value().is_ok_and(|owner| owner.is_some()) && sum.rhs != 0
}

/// Counts on the left and tokens on the right, or else positive terms on the left.
fn equation_text(sum: &Combination, encoding: &Encoding, names: &Names) -> Option<String> {
    let program = &encoding.program;
    let meaning = |var: Var| program.columns[var.index()].meaning;
    let spelt_out = sum.terms.iter().flat_map(|&(var, weight)| {
        let definition =
            (meaning(var) == Meaning::Sum).then(|| program.rows.iter().find(|row| row.defines == Some(var))).flatten();
        let parts = definition.map(|row| {
            row.terms
                .iter()
                .filter(|&&(part, _)| part != var)
                .map(|&(part, factor)| (part, weight * i128::from(factor)))
        });
        parts.map_or(vec![(var, weight)], Iterator::collect)
    });
    let terms = spelt_out.collect_vec();
    let is_count = |&(var, _): &(Var, i128)| matches!(meaning(var), Meaning::Flow { .. });
    let (counts, tokens): (Vec<_>, Vec<_>) = terms.iter().copied().partition(is_count);
    let sign = match (tokens.first(), counts.is_empty()) {
        (Some(&(_, weight)), false) if counts.iter().any(|count| count.1.signum() != weight.signum()) => {
            -weight.signum()
        }
        (_, false) if !tokens.is_empty() => counts[0].1.signum(),
        _ if sum.rhs != 0 => sum.rhs.signum(),
        _ => terms.first()?.1.signum(),
    };
    let unit = sign * terms.iter().fold(sum.rhs, |divisor, (_, weight)| weight.gcd(&divisor));
    let (left, right) = if counts.is_empty() || tokens.is_empty() {
        terms.iter().partition(|&&(_, weight)| weight / unit > 0)
    } else {
        (counts, tokens)
    };
    let side = |terms: Vec<(Var, i128)>, unit: i128, constant: i128| {
        let named = terms
            .iter()
            .sorted_by_key(|(_, weight)| weight / unit < 0)
            .map(|&(var, weight)| (weight / unit, quantity(var, encoding, names)));
        sum_text(named, terms.len(), constant)
    };
    Some(format!("{} = {}", side(left, unit, 0), side(right, -unit, sum.rhs / unit)))
}

fn sum_text(terms: impl Iterator<Item = (i128, String)>, length: usize, constant: i128) -> String {
    let mut text = String::new();
    let constant = (constant != 0 || length == 0).then(|| (constant, String::new()));
    let elision = (length > MOST_TERMS).then(|| (1, format!("... ({} more)", length - MOST_TERMS)));
    for (weight, name) in terms.take(MOST_TERMS).chain(elision).chain(constant) {
        text += match (text.is_empty(), weight < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &match weight.abs() {
            size if name.is_empty() => size.to_string(),
            1 => name,
            size => format!("{size}*{name}"),
        };
    }
    text
}

fn quantity(var: Var, encoding: &Encoding, names: &Names) -> String {
    let tag = |number: u32| if encoding.segments.len() > 1 { format!("@{number}") } else { String::new() };
    match encoding.program.columns[var.index()].meaning {
        Meaning::Tokens { point: 0, place } => format!(
            "copies({})",
            encoding.skeleton.owner_of(place as usize).map(|owner| names.owner(owner)).unwrap_or_default()
        ),
        Meaning::Tokens { point, place } => tokens(PlaceId(place), names, &encoding.skeleton) + &tag(point),
        Meaning::Flow { segment, flow } => format!("count({}){}", names.flow(flow as usize), tag(segment + 1)),
        Meaning::Constant | Meaning::FailingMove | Meaning::Sum | Meaning::Gate => format!("v{}", var.0),
    }
}

fn tokens(place: PlaceId, names: &Names, skeleton: &Skeleton) -> String {
    format!(
        "{}({})",
        if skeleton.owner_of(place.index()).is_some() { "at" } else { "tokens" },
        names.short_place(place.index())
    )
}

fn list(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().checked_sub(MOST_TERMS + 1).map(|more| format!("... ({} more)", more + 1));
    items.take(MOST_TERMS).chain(more).join(separator)
}

fn lemma_text(lemma: &Lemma, names: &Names, skeleton: &Skeleton) -> String {
    match lemma {
        Lemma::Supply(supply) => {
            let side = if supply.direction == Direction::Forwards { "needs" } else { "leaves" };
            format!(
                "an event that {side} {} >= {} happens only if other events account for that many",
                tokens(supply.place, names, skeleton),
                supply.needed
            )
        }
        Lemma::Fence(Fence { direction, posts, unused, .. }) => {
            let bounds = posts.iter().map(|&post| {
                let (place, limit) = post.parts();
                let relation = match post {
                    Post::AtMost(_, 0) => "=",
                    Post::AtMost(..) => "<=",
                    Post::AtLeast(..) => ">=",
                };
                format!("{} {relation} {limit}", tokens(place, names, skeleton))
            });
            let bounds = if posts.iter().all(|post| matches!(post, Post::AtMost(_, 0))) {
                list(posts.iter().map(|post| tokens(post.parts().0, names, skeleton)), " + ") + " = 0"
            } else {
                list(bounds, " && ")
            };
            let until = list(unused.iter().map(|&flow| names.flow(flow)), ", ");
            match (direction, unused.is_empty()) {
                (Direction::Forwards, true) => format!("once {bounds}, it stays so"),
                (Direction::Forwards, false) => format!("once {bounds}, it stays so until one of: {until}"),
                (Direction::Backwards, true) => format!("no event brings about {bounds}"),
                (Direction::Backwards, false) => format!("{bounds} is brought about only by one of: {until}"),
            }
        }
    }
}
