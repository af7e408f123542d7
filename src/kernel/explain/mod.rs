//! A proof in the model's own names. This is commentary: nothing here is trusted.

mod equations;
mod fold;
mod invariant;
mod lemmas;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub use fold::fold_lines;
pub use invariant::cube_text;
pub use words::Words;

use self::equations::{Equations, Weighting};
use super::encode::{Case, Encoding, Incidence, Occurrence};
use super::ilp::{ClauseId, Origin, RowId};
use super::proof::{Argument, Certificate, Constraint, Multipliers, Proof, ProofStep};
use crate::model::Check;

/// An explanation has no more lines than this.
const MOST_LINES: usize = 20;

/// The invariants and lemmas that a certificate uses, one a line.
pub fn explain(certificate: &Certificate, check: &Check) -> Vec<String> {
    let plain = Arc::new(Incidence::new(Arc::clone(&check.network)));
    let mut lines = Vec::new();
    let mut equations = Equations::new(Arc::clone(&plain));
    for (case, proof) in certificate.claims(check).iter().flat_map(|claims| &claims.cases) {
        explain_proof(&plain, case, proof, certificate.ceiling, &mut lines, &mut equations);
    }
    lines.extend(equations.lines());
    let mut lines = fold_lines(lines.into_iter().unique().collect());
    if lines.len() > MOST_LINES {
        let more = format!("and {} more", lines.len() - (MOST_LINES - 1));
        lines.splice(MOST_LINES - 1.., [more]);
    }
    if lines.is_empty() {
        lines.push("no state of the model breaks it, reachable or not, so no invariant is needed".into());
    }
    lines
}

fn explain_proof(
    plain: &Arc<Incidence>,
    case: &Case,
    proof: &Proof,
    ceiling: Option<i128>,
    lines: &mut Vec<String>,
    equations: &mut Equations,
) {
    if let Some(own) = &proof.invariant {
        return lines.extend(invariant::lines(own, plain, case, ceiling));
    }
    let Ok(mut encoding) = proof.encoding(plain, case) else { return };
    let incidence = Arc::clone(&encoding.incidence);
    let words = Words::new(&incidence);
    for lemma in &proof.lemmas {
        let Ok(condition) = lemma.condition.condition(&incidence.network) else { continue };
        if case.scenario.as_reaching() != Some(&!condition.clone()) {
            lines.extend(words.conjuncts(&condition).into_iter().map(|part| format!("{part}, by a lemma")));
        } else if let [own] = &lemma.cases[..] {
            // The check is this lemma, which was proved on behalf of another.
            return explain_proof(plain, case, own, None, lines, equations);
        }
    }
    for product in &incidence.products {
        let members = product.members.iter().map(|member| words.process(member.index())).join(" and ");
        lines.push(format!("{members} are followed together, through their {} joint states", product.tuples.len()));
    }
    for cut in &proof.cuts {
        let at = if cut.at == Occurrence::First { "first" } else { "last" };
        let events = cut.events.clone().listed().iter().map(|event| event.index()).collect_vec();
        lines.push(match events[..] {
            [] if case.may_be_shortest() => {
                "a shortest counterexample would have to become one in its last step".into()
            }
            [] => format!("the proof looks at the {at} step of a part of the run"),
            _ => format!("the proof looks at the states on both sides of a {at} {}", words.flows(events)),
        });
    }

    let (mut derivations, mut lemmas) = (FxHashMap::default(), Vec::new());
    let (mut sums, mut used): (Vec<Multipliers>, Vec<Constraint>) = Default::default();
    for step in &proof.steps {
        let (rows, clauses) = (encoding.program.rows.len(), encoding.program.clauses.len());
        if step.extend(&mut encoding).is_err() {
            return;
        }
        match step {
            ProofStep::Combine(multipliers) => _ = derivations.insert(RowId::new(rows), multipliers),
            ProofStep::Lemma(lemma) => lemmas.push((lemma, clauses..encoding.program.clauses.len())),
            ProofStep::Tighten(constraint) => used.push(*constraint),
            ProofStep::Learn { by: Argument::Chain(constraints), .. } => used.extend(constraints),
            ProofStep::Learn { by: Argument::Farkas(ray), .. } => sums.push(ray.rows.clone()),
            ProofStep::Learn { by: Argument::Divisibility(rows), .. } => sums.push(rows.clone()),
        }
    }
    let is_used: FxHashSet<_> = used.iter().copied().collect();
    for (lemma, mut clauses) in lemmas {
        if clauses.any(|clause| is_used.contains(&Constraint::Clause(ClauseId::new(clause)))) {
            lines.push(lemmas::text(lemma, &encoding, &words));
        }
    }

    // A derived row is an invariant in its own right, and reads better alone than within a sum.
    let in_sums = sums.iter().flatten().map(|&(row, _)| row).filter(|row| derivations.contains_key(row));
    let alone = used.iter().filter_map(|used| if let Constraint::Row(row) = used { Some(*row) } else { None });
    let single =
        alone.chain(in_sums).unique().map(|row| derivations.get(&row).map_or(vec![(row, 1)], |&sum| sum.clone()));
    let is_about_counts = case.scenario.as_reaching().is_none_or(|condition| condition.has_counts())
        || case.objective.as_ref().is_some_and(|sum| !sum.counts.is_empty());
    for sum in single.collect_vec().iter().chain(&sums) {
        for weighting in by_segment(sum, &encoding) {
            equations.add(weighting, is_about_counts);
        }
    }
}

/// The parts of a sum that are about the model. The other rows state the negated property.
fn by_segment(sum: &Multipliers, encoding: &Encoding) -> impl Iterator<Item = Weighting> {
    let mut parts: BTreeMap<u32, Weighting> = BTreeMap::new();
    for &(row, weight) in sum {
        match encoding.program.rows.get(row.index()).map(|row| row.origin) {
            Some(Origin::Balance { segment, place }) => parts.entry(segment).or_default().places.push((place, weight)),
            Some(Origin::Synchronisation { segment, choice }) => {
                parts.entry(segment).or_default().choices.push((choice, weight))
            }
            _ => {}
        }
    }
    parts.into_values()
}
