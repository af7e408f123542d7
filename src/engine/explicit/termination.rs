//! Simplifies formulas about a net whose every run ends: in the end nothing is enabled, for good.

use crate::model::{Condition, Ctl, Ltl, Network, Paths, Table};

/// Whether every run is seen to be finite. An event happens finitely often if it lowers a counter
/// that only such events raise.
pub fn always_ends(network: &Network) -> bool {
    let mut raisers = vec![0; network.counters().len()];
    let mut lowerers = Vec::new();
    for (number, event) in network.events().iter().enumerate() {
        if !event.transfers.is_empty() {
            return false;
        }
        for effect in &event.effects {
            if effect.change > 0 {
                raisers[effect.counter.index()] += 1;
            } else if effect.change < 0 {
                lowerers.push((effect.counter.index(), number));
            }
        }
    }
    let lowerers = Table::new(raisers.len(), &lowerers);
    let mut draining: Vec<_> = (0..raisers.len()).filter(|&counter| raisers[counter] == 0).collect();
    let mut is_finite = vec![false; network.events().len()];
    while let Some(counter) = draining.pop() {
        for &event in lowerers[counter].iter().filter(|&&event| !std::mem::replace(&mut is_finite[event], true)) {
            for effect in network.events()[event].effects.iter().filter(|effect| effect.change > 0) {
                raisers[effect.counter.index()] -= 1;
                if raisers[effect.counter.index()] == 0 {
                    draining.push(effect.counter.index());
                }
            }
        }
    }
    is_finite.into_iter().all(|is_finite| is_finite)
}

fn condition_at_end(condition: &Condition) -> Condition {
    condition.map_atoms(&mut |atom| if let Condition::Enabled(_) = atom { Condition::FALSE } else { atom.clone() })
}

/// The truth of a formula where a run has ended.
fn ltl_at_end(formula: &Ltl) -> Condition {
    match formula {
        Ltl::State(condition) => condition_at_end(condition),
        Ltl::Event(_) => Condition::FALSE,
        Ltl::Not(inner) => !ltl_at_end(inner),
        Ltl::All(parts) => Condition::all(parts.iter().map(ltl_at_end)),
        Ltl::Any(parts) => Condition::any(parts.iter().map(ltl_at_end)),
        Ltl::Next(inner) | Ltl::Eventually(inner) | Ltl::Always(inner) | Ltl::Until(_, inner) => ltl_at_end(inner),
        Ltl::WeakUntil(left, right) => Condition::any([ltl_at_end(left), ltl_at_end(right)]),
    }
}

/// The same formula of every run that ends.
pub fn ltl_of_ending_runs(formula: &Ltl) -> Ltl {
    let of = |inner| Box::new(ltl_of_ending_runs(inner));
    match (formula, ltl_at_end(formula).as_constant()) {
        (Ltl::Eventually(_), Some(truth @ true)) | (Ltl::Always(_), Some(truth @ false)) => {
            Ltl::State(Condition::constant(truth))
        }
        (Ltl::State(_) | Ltl::Event(_), _) => formula.clone(),
        (Ltl::Not(inner), _) => Ltl::Not(of(inner)),
        (Ltl::All(parts), _) => Ltl::All(parts.iter().map(ltl_of_ending_runs).collect()),
        (Ltl::Any(parts), _) => Ltl::Any(parts.iter().map(ltl_of_ending_runs).collect()),
        (Ltl::Next(inner), _) => Ltl::Next(of(inner)),
        (Ltl::Eventually(inner), _) => Ltl::Eventually(of(inner)),
        (Ltl::Always(inner), _) => Ltl::Always(of(inner)),
        (Ltl::Until(left, right), _) => Ltl::Until(of(left), of(right)),
        (Ltl::WeakUntil(left, right), _) => Ltl::WeakUntil(of(left), of(right)),
    }
}

/// The truth of a formula in a state with no step.
fn ctl_at_end(formula: &Ctl) -> Condition {
    match formula {
        Ctl::State(condition) => condition_at_end(condition),
        Ctl::Not(inner) => !ctl_at_end(inner),
        Ctl::All(parts) => Condition::all(parts.iter().map(ctl_at_end)),
        Ctl::Any(parts) => Condition::any(parts.iter().map(ctl_at_end)),
        Ctl::Next(paths, _) => Condition::constant(*paths == Paths::All),
        Ctl::Eventually(_, inner) | Ctl::Always(_, inner) | Ctl::Until(_, _, inner) => ctl_at_end(inner),
    }
}

/// The same formula in every state from which all runs end.
pub fn ctl_of_ending_runs(formula: &Ctl) -> Ctl {
    let of = |inner| Box::new(ctl_of_ending_runs(inner));
    match (formula, ctl_at_end(formula).as_constant()) {
        (Ctl::Eventually(..), Some(truth @ true)) | (Ctl::Always(..), Some(truth @ false)) => {
            Ctl::State(Condition::constant(truth))
        }
        (Ctl::State(_), _) => formula.clone(),
        (Ctl::Not(inner), _) => Ctl::Not(of(inner)),
        (Ctl::All(parts), _) => Ctl::All(parts.iter().map(ctl_of_ending_runs).collect()),
        (Ctl::Any(parts), _) => Ctl::Any(parts.iter().map(ctl_of_ending_runs).collect()),
        (Ctl::Next(paths, inner), _) => Ctl::Next(*paths, of(inner)),
        (Ctl::Eventually(paths, inner), _) => Ctl::Eventually(*paths, of(inner)),
        (Ctl::Always(paths, inner), _) => Ctl::Always(*paths, of(inner)),
        (Ctl::Until(paths, left, right), _) => Ctl::Until(*paths, of(left), of(right)),
    }
}
