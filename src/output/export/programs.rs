//! The programs of a check, cut into files.

use std::cell::OnceCell;
use std::sync::Arc;

use itertools::Itertools;

use super::linearise::{Branch, MOST_CASES, linearise};
use super::milp::{Milp, comment, legal};
use super::{cplex, mps, smt};
use crate::engine::flow::{Prover, is_feasible};
use crate::engine::{Budget, Facts};
use crate::front::Question;
use crate::kernel::encode::{Case, CaseKind, Encoding};
use crate::kernel::ilp::Origin;
use crate::model::Query;

/// A file format for integer programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// CPLEX LP.
    Lp,
    /// Free MPS.
    Mps,
    /// SMT-LIB 2: one file for a check, with its disjunctions as they are.
    Smt2,
}

impl Format {
    /// The usual ending of a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Lp => "lp",
            Self::Mps => "mps",
            Self::Smt2 => "smt2",
        }
    }
}

/// Why a check has no programs to export.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExportError {
    /// Only scenarios have programs.
    #[error("the flow equations cannot state it, so it has no integer program")]
    NoProgram,
    #[error("its numbers are too large for an integer program")]
    TooLarge,
    /// Other solvers would read another program than ours.
    #[error("it has the number {0}, and LP and MPS solvers round numbers from 2^53 up (--format smt2 is exact)")]
    Inexact(i128),
    /// A disjunction over unbounded quantities would need too many files.
    #[error("its disjunctions have no exact linear form in {MOST_CASES} files (--format smt2 keeps them in one)")]
    TooManyCases,
}

/// One case of a check, or one branch of that.
pub struct Part {
    pub milp: Milp,
    runs: Runs,
    /// The clauses of refinements that it goes without.
    left_out: usize,
    /// `None` for a check that has no case.
    source: Option<(Arc<Encoding>, Branch)>,
}

/// What one file holds. It is feasible if one of its parts is.
pub struct ProgramFile {
    /// Its place among the files of its check, from 1.
    pub number: usize,
    pub total: usize,
    /// Exactly one, except in SMT-LIB.
    pub parts: Vec<Part>,
    format: Format,
}

/// The runs that a case is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Runs {
    Finite,
    Infinite,
    Failing,
    None,
}

impl Runs {
    fn of(case: &Case) -> Self {
        match case.kind {
            CaseKind::Failing(_) => Self::Failing,
            CaseKind::ErrorFree | CaseKind::Pumping if case.scenario.lasso.is_some() => Self::Infinite,
            CaseKind::ErrorFree | CaseKind::Pumping => Self::Finite,
        }
    }

    /// A word, and a sentence.
    fn text(self) -> (&'static str, &'static str) {
        match self {
            Self::Finite => ("finite", "It is about finite runs without ERROR."),
            Self::Infinite => ("infinite", "It is about runs that go on for ever."),
            Self::Failing => ("error", "It is about runs whose last step leads to ERROR."),
            Self::None => ("none", "No run of this model can have the required shape."),
        }
    }
}

/// The files of a check; there is at least one. If all of them are infeasible, no run fits the
/// check's scenarios. With `refined`, they have what the refinement loop adds.
pub fn export(
    check: &Question,
    prover: &Prover,
    format: Format,
    refined: bool,
    budget: &Budget,
) -> Result<Vec<ProgramFile>, ExportError> {
    let mut parts = Vec::new();
    for (case, mut encoding) in prover.programs(&check.check(), refined, budget).ok_or(ExportError::NoProgram)? {
        if encoding.program.overflowed {
            return Err(ExportError::TooLarge);
        }
        let clauses = encoding.program.clauses.len();
        let branches = match format {
            Format::Smt2 => vec![Branch::whole(&encoding.program)],
            Format::Lp | Format::Mps => linear_branches(&mut encoding, prover, budget)?,
        };
        let (left_out, encoding) = (clauses - encoding.program.clauses.len(), Arc::new(encoding));
        for branch in branches {
            let milp = Milp::new(&encoding, &branch);
            parts.push(Part { milp, runs: Runs::of(&case), left_out, source: Some((Arc::clone(&encoding), branch)) });
        }
    }
    if parts.is_empty() {
        parts.push(Part { milp: Milp::infeasible(), runs: Runs::None, left_out: 0, source: None });
    }
    if format == Format::Smt2 {
        return Ok(vec![ProgramFile { number: 1, total: 1, parts, format }]);
    }
    let (mut files, total) = (Vec::new(), parts.len());
    for (number, mut part) in (1..).zip(parts) {
        part.milp.make_linear();
        if let Some(number) = part.milp.inexact_number() {
            return Err(ExportError::Inexact(number));
        }
        files.push(ProgramFile { number, total, parts: vec![part], format });
    }
    Ok(files)
}

/// A program without some of its refinements still allows every run, so they give way if they make too many cases.
fn linear_branches(encoding: &mut Encoding, prover: &Prover, budget: &Budget) -> Result<Vec<Branch>, ExportError> {
    let limits = OnceCell::new();
    loop {
        if let Some(branches) =
            linearise(&encoding.program, &|| limits.get_or_init(|| prover.limits(encoding, budget)).clone())
        {
            return Ok(branches);
        }
        let clauses = &mut encoding.program.clauses;
        let refinements = clauses.iter().positions(|clause| clause.origin == Origin::Refinement).collect_vec();
        let first_dropped = *refinements.get(refinements.len() / 2).ok_or(ExportError::TooManyCases)?;
        let later = clauses.split_off(first_dropped);
        clauses.extend(later.into_iter().filter(|clause| clause.origin != Origin::Refinement));
    }
}

impl ProgramFile {
    pub fn text(&self, check: &Question) -> String {
        let first = &self.parts[0];
        let position = match (self.format, self.parts.len()) {
            (Format::Smt2, 1) => format!("`unsat` means infeasible. {}", first.runs.text().1),
            (Format::Smt2, cases) => format!("`unsat` means that all {cases} cases are infeasible."),
            _ => format!("This is program {} of {}. {}", self.number, self.total, first.runs.text().1),
        };
        let left_out = match first.left_out {
            0 => String::new(),
            clauses => {
                format!("It lacks the last {clauses} clauses of the refinements, which would make too many files.")
            }
        };
        let comments = [
            &format!("Flow equations for the check {}", check.name),
            &check.text,
            &position,
            &left_out,
            meaning(&check.query, self.total),
            "count: how often an event happens. arc: how often a process takes an arc. at: tokens afterwards.",
        ];
        let comments = comments.into_iter().filter(|line| !line.is_empty()).map(comment).collect_vec();
        let mut text = String::new();
        let written = match self.format {
            Format::Lp => cplex::write(&comments, &first.milp, &mut text),
            Format::Mps => mps::write(&comments, &format!("quipu_{}", legal(&check.name)), &first.milp, &mut text),
            Format::Smt2 => {
                return smt::write(
                    &comments,
                    &self.parts.iter().map(|part| (part.runs.text().1, &part.milp)).collect_vec(),
                );
            }
        };
        written.expect("writing to a string cannot fail");
        text
    }

    /// The kinds of run that it is about, as words.
    pub fn runs(&self) -> String {
        self.parts.iter().map(|part| part.runs.text().0).unique().join(" ")
    }

    /// What is known exactly of the program, within the budget. The facts are those of the check's network.
    pub fn is_feasible(&self, facts: &Facts, budget: &Budget) -> Option<bool> {
        let mut known = Some(false);
        for (position, part) in self.parts.iter().enumerate() {
            let Some((encoding, branch)) = &part.source else { continue };
            let mut encoding = Encoding::clone(encoding);
            branch.impose_on(&mut encoding.program);
            let share = budget.at_most(budget.remaining().div_f64((self.parts.len() - position) as f64));
            match is_feasible(facts, encoding, &share) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => known = None,
            }
        }
        known
    }
}

/// The word for what [`ProgramFile::is_feasible`] says.
pub fn status(is_feasible: Option<bool>) -> &'static str {
    match is_feasible {
        Some(true) => "feasible",
        Some(false) => "infeasible",
        None => "unknown",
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
