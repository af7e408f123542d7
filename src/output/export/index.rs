//! The CSV that comes with a set of programs: where each is from, its size, and its exact status.

use std::time::Duration;

use itertools::{Itertools, chain};

use super::milp::ORIGINS;
use super::programs::{ProgramFile, status};
use crate::front::Question;
use crate::output::report::{csv, words};

/// What all programs of a set have in common.
pub struct Provenance {
    pub model: String,
    pub target: String,
    pub options: String,
    pub stage: &'static str,
}

pub fn header() -> Vec<u8> {
    let source = ["file", "model", "target", "options", "stage", "check", "property", "program", "programs", "runs"];
    let sizes = ["variables", "integers", "constraints", "clauses", "nonzeros"];
    let origins = ORIGINS.map(|origin| format!("from_{origin}"));
    csv::line(chain![source, sizes, origins.iter().map(String::as_str), ["status", "seconds"]])
}

pub fn line(
    name: &str,
    from: &Provenance,
    check: &Question,
    file: &ProgramFile,
    known: (Option<bool>, Duration),
) -> Vec<u8> {
    let milps = || file.parts.iter().map(|part| &part.milp);
    let columns = || milps().flat_map(|milp| &milp.columns);
    let (rows, clauses) = (|| milps().flat_map(|milp| &milp.rows), || milps().flat_map(|milp| &milp.clauses));
    let origins = chain(rows().map(|row| row.origin), clauses().map(|clause| clause.label.origin)).counts();
    let sizes = [
        columns().count(),
        columns().filter(|column| column.is_integer).count(),
        rows().count() + clauses().count(),
        clauses().count(),
        chain(rows().map(|row| row.terms.len()), clauses().map(|clause| clause.literals.len())).sum(),
    ];
    csv::line(chain![
        [name, &from.model, &from.target, &from.options, from.stage, &check.name, &check.text].map(String::from),
        [file.number.to_string(), file.total.to_string(), file.runs()],
        chain(sizes, ORIGINS.map(|origin| origins.get(origin).copied().unwrap_or(0))).map(|size| size.to_string()),
        [status(known.0).into(), words::seconds(known.1)],
    ])
}
