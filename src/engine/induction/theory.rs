//! What propagation does not know: the formulas behind the markers, and that a sum depends on its terms.

use itertools::Itertools;

use super::cube::{Cube, normalised};
use crate::engine::states;
use crate::kernel::proof::induction::{Formula, Literal, Propagator, Space, System, Term, Values, is_contradictory};

/// The cubes that rule out each marker at a stroke, as an enabled event does for a deadlock.
pub fn clauses(system: &System) -> Vec<Cube> {
    fn denial(space: &Space, formula: &Formula) -> Option<Vec<Literal>> {
        match formula {
            Formula::Literal(literal) => Some(vec![space.negated(literal)]),
            Formula::Any(parts) => {
                Some(parts.iter().map(|part| denial(space, part)).collect::<Option<Vec<_>>>()?.concat())
            }
            Formula::All(_) => None,
        }
    }
    let mut cubes = Vec::new();
    for (marker, formula) in &system.markers {
        let mut conjuncts = vec![formula];
        while let Some(conjunct) = conjuncts.pop() {
            if let Formula::All(parts) = conjunct {
                conjuncts.extend(parts);
            } else if let Some(mut literals) = denial(&system.space, conjunct) {
                literals.push(marker.clone());
                cubes.push(normalised(&system.space, literals));
            }
        }
    }
    cubes
}

/// Once every literal is decided: a cube that is true, although no state is in it.
pub fn conflict(system: &System, propagator: &Propagator, point: &[i64]) -> Option<Cube> {
    let space = &system.space;
    for (marker, formula) in system.markers.iter().filter(|(marker, _)| propagator.is_true(marker)) {
        if !formula.holds_if(&|literal| propagator.is_true(literal)) {
            let mut literals = vec![marker.clone()];
            add_reasons(space, propagator, formula, false, &mut literals);
            return Some(normalised(space, literals));
        }
    }
    let narrowed = propagator.trail().iter().filter(|change| change.previous.is_none()).map(|change| change.var);
    let mut rows = Vec::new();
    for var in narrowed.filter(|&var| space.sum(var).is_some_and(|terms| !terms.is_empty())) {
        let Values::Between(low, high) = *propagator.domain(var) else { continue };
        let ends = [(low, Literal::at_least(var, low)), (high, Literal::at_most(var, high))];
        rows.extend(ends.into_iter().filter(|(end, _)| ![i64::MIN, i64::MAX].contains(end)).map(|(_, row)| row));
    }
    let broken = rows.iter().filter(|row| !states::holds(space, row, point)).collect_vec();
    if broken.is_empty() {
        return None;
    } else if let Some(cube) = broken.iter().find_map(|row| out_of_reach(space, propagator, row)) {
        return Some(cube);
    }
    let literals = Some(with_limits(space, propagator, &rows)).filter(|all| is_contradictory(space, all))?;
    // Fewer rows ask less of their variables.
    let (rows, _): (Vec<_>, Vec<_>) = core(space, literals).into_iter().partition(|one| space.sum(one.var).is_some());
    let weaker = with_limits(space, propagator, &rows);
    is_contradictory(space, &weaker).then(|| core(space, weaker))
}

/// If the domains keep a row from being met: the row, and as few of their limits as do so.
fn out_of_reach(space: &Space, propagator: &Propagator, row: &Literal) -> Option<Cube> {
    let (terms, least) = space.comparison(row);
    let most = |terms: &[Term]| space.most(terms, 1, &|var| propagator.domain(var).clone());
    let mut slack = Some(least - 1 - most(&terms)?).filter(|&slack| slack >= 0)?;
    let mut cube = with_limits(space, propagator, std::slice::from_ref(row));
    cube.retain(|limit| {
        let own = &terms
            [terms.partition_point(|term| term.var < limit.var)..terms.partition_point(|term| term.var <= limit.var)];
        let gain = space.most(own, 1, &|var| space.domain(var)).zip(most(own)).map(|(free, limited)| free - limited);
        let spare = gain.filter(|&gain| gain <= slack && limit != row);
        slack -= spare.unwrap_or(0);
        spare.is_none()
    });
    Some(cube)
}

/// The rows, and what keeps each of their variables from giving them more.
fn with_limits(space: &Space, propagator: &Propagator, rows: &[Literal]) -> Cube {
    let mut literals = rows.to_vec();
    for row in rows {
        for own in space.comparison(row).0.chunk_by(|left, right| left.var == right.var) {
            let Term { var, weight, .. } = own[0];
            match *propagator.domain(var) {
                Values::Among(ref set) => {
                    let most = set.iter().map(|value| Space::weight(own, value)).max();
                    let all = 0..space.size(var).unwrap_or(0);
                    literals.push(space.among(var, all.filter(|&value| Some(Space::weight(own, value)) <= most)));
                }
                Values::Between(_, high) if weight > 0 => literals.push(Literal::at_most(var, high)),
                Values::Between(low, _) => literals.push(Literal::at_least(var, low)),
            }
        }
    }
    literals.retain(|literal| literal.values != Values::ANY_INTEGER);
    normalised(space, literals)
}

/// Drops ever smaller runs of literals while the rest stay contradictory.
fn core(space: &Space, mut literals: Cube) -> Cube {
    // Single literals are not worth trying among very many.
    let (mut run, shortest) = (literals.len() / 2, 1 + literals.len() / 64);
    while run >= shortest {
        let mut start = 0;
        while start < literals.len() {
            let end = literals.len().min(start + run);
            if is_contradictory(space, literals[..start].iter().chain(&literals[end..])) {
                literals.drain(start..end);
            } else {
                start = end;
            }
        }
        run /= 2;
    }
    literals
}

/// Adds true literals that give a formula the truth that it has.
fn add_reasons(space: &Space, propagator: &Propagator, formula: &Formula, truth: bool, reasons: &mut Vec<Literal>) {
    match formula {
        Formula::Literal(literal) => reasons.push(if truth { literal.clone() } else { space.negated(literal) }),
        Formula::All(parts) | Formula::Any(parts) if matches!(formula, Formula::All(_)) == truth => {
            parts.iter().for_each(|part| add_reasons(space, propagator, part, truth, reasons));
        }
        Formula::All(parts) | Formula::Any(parts) => {
            let enough = parts.iter().filter(|part| part.holds_if(&|literal| propagator.is_true(literal)) == truth);
            // One about a variable that is there already keeps the cube short.
            let is_new = |part: &&Formula| !matches!(part, Formula::Literal(one) if reasons.iter().rev().take(64).any(|known| known.var == one.var));
            add_reasons(space, propagator, enough.min_by_key(is_new).expect("a part decides it"), truth, reasons);
        }
    }
}

/// A cube without markers that has the state that was found, and in which the literals are true.
pub fn implicant<'a>(
    system: &mut System,
    propagator: &Propagator,
    point: &[i64],
    literals: impl Iterator<Item = &'a Literal>,
    splits: bool,
) -> Cube {
    let mut plain = Vec::new();
    for literal in literals {
        match system.markers.iter().find(|(marker, _)| marker == literal) {
            Some((_, formula)) => add_reasons(&system.space, propagator, formula, true, &mut plain),
            None => plain.push(literal.clone()),
        }
    }
    let space = &mut system.space;
    let over_automata = |space: &Space, var| space.sum(var).is_some_and(|terms| space.size(terms[0].var).is_some());
    for sum in plain.extract_if(.., |literal| splits && over_automata(space, literal.var)).collect_vec() {
        let (terms, mut least) = space.comparison(&sum);
        let (finite, integers): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| space.size(term.var).is_some());
        let floor = |terms: &[Term]| -space.most(terms, -1, &|var| space.domain(var)).expect("they are finite");
        least -= floor(&finite);
        for own in finite.chunk_by(|left, right| left.var == right.var) {
            let (var, weight) = (own[0].var, Space::weight(own, point[own[0].var.index()] as u32));
            if least > 0 || !integers.is_empty() {
                let all = 0..space.size(var).unwrap_or(0);
                plain.push(space.among(var, all.filter(|&value| Space::weight(own, value) >= weight)));
                least -= weight - floor(own);
            }
        }
        if let Formula::Literal(rest) = space.at_least(integers, least) {
            plain.push(rest);
        }
    }
    normalised(space, plain)
}
