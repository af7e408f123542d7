//! Integer programs as files for other solvers.

mod cplex;
mod linearise;
mod milp;
mod mps;
#[cfg(test)]
mod tests;

use self::linearise::{MOST_CASES, linearise};
use self::milp::Milp;
use crate::engine::Budget;
use crate::engine::flow::Prover;
use crate::front::Question;
use crate::kernel::encode::{Case, CaseKind};
use crate::model::Query;

/// A file format for integer programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// CPLEX LP.
    Lp,
    /// Free MPS.
    Mps,
}

impl Format {
    /// The usual ending of a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Lp => "lp",
            Self::Mps => "mps",
        }
    }
}

/// Why a check has no programs to export.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExportError {
    /// Only scenarios have programs.
    #[error("a temporal formula has no integer program")]
    Temporal,
    /// A number does not fit in a program.
    #[error("its numbers are too large for an integer program")]
    TooLarge,
    /// Other solvers would read another program than ours.
    #[error("it has the number {0}, and LP and MPS solvers round numbers from 2^53 up")]
    Inexact(i128),
    /// A disjunction over unbounded quantities would need too many files.
    #[error("its disjunctions have no exact linear form, and would need more than {MOST_CASES} files")]
    TooManyCases,
}

/// The text of each program of a check; there is at least one. If all of them are infeasible, no
/// run fits the check's scenarios. With `refined`, they have what the refinement loop adds.
pub fn export(
    check: &Question,
    prover: &Prover,
    format: Format,
    refined: bool,
    budget: &Budget,
) -> Result<Vec<String>, ExportError> {
    let mut programs = Vec::new();
    for (case, encoding) in prover.programs(&check.check(), refined, budget).ok_or(ExportError::Temporal)? {
        if encoding.program.overflowed {
            return Err(ExportError::TooLarge);
        }
        let branch =
            linearise(&encoding.program, &|| prover.limits(&encoding, budget)).ok_or(ExportError::TooManyCases)?;
        programs.extend(branch.iter().map(|branch| (runs_of(&case), Milp::new(&encoding, branch))));
    }
    if programs.is_empty() {
        programs.push(("No run of this model can have the required shape.", Milp::infeasible()));
    }
    if let Some(number) = programs.iter().find_map(|(_, milp)| milp.inexact_number()) {
        return Err(ExportError::Inexact(number));
    }
    let total = programs.len();
    let texts = programs.into_iter().enumerate().map(|(number, (runs, mut milp))| {
        let position = format!("This is program {} of {total}. {runs}", number + 1);
        milp.head(check, &[&position, meaning(&check.query, total)]);
        match format {
            Format::Lp => cplex::write(&milp),
            Format::Mps => mps::write(&milp),
        }
    });
    Ok(texts.collect())
}

fn runs_of(case: &Case) -> &'static str {
    match case.kind {
        CaseKind::Failing(_) => "It is about runs whose last step leads to ERROR.",
        CaseKind::ErrorFree | CaseKind::Pumping if case.scenario.lasso.is_some() => {
            "It is about runs that go on for ever."
        }
        CaseKind::ErrorFree | CaseKind::Pumping => "It is about finite runs without ERROR.",
    }
}

fn meaning(query: &Query, total: usize) -> &'static str {
    match (query, total) {
        (Query::Bound(bound), _) if bound.negated => {
            "The objective is the user's sum negated. No run passes the best optimum of the programs."
        }
        (Query::Bound(_), _) => "No run passes the best optimum of the programs.",
        (Query::Possibly(_), 1) => "If it is infeasible, no run reaches the condition.",
        (Query::Possibly(_), _) => "If all are infeasible, no run reaches the condition.",
        (_, 1) => "If it is infeasible, the property holds. A solution may still belong to no run.",
        (_, _) => "If all are infeasible, the property holds. A solution may still belong to no run.",
    }
}
