//! Records why each constraint of a search is true, and cuts the record down to a proof.

use std::ops::Range;
use std::sync::Arc;

use super::propagator::{Propagator, Reason, TrailIndex};
use crate::engine::facts::Weights;
use crate::kernel::ilp::{ClauseId, Program, RowId};
use crate::kernel::proof::{Argument, Constraint, Lemma, Multipliers, ProofStep, Ray};
use crate::model::merge_terms;

/// A row as a weighted sum of the program's first rows. Most such rows are never used in a proof,
/// so the weights stay shared until one is.
#[derive(Clone, Debug, Default)]
pub struct Derivation {
    /// Weights by position, each list laid over the rows from its start.
    pub parts: Vec<(RowId, Arc<Weights>)>,
}

impl Derivation {
    pub fn multipliers(&self) -> Multipliers {
        let laid = self
            .parts
            .iter()
            .flat_map(|(start, weights)| weights.iter().map(|&(offset, weight)| (RowId(start.0 + offset), weight)));
        let mut multipliers = laid.collect();
        merge_terms(&mut multipliers);
        multipliers
    }
}

pub enum Record {
    Derived(RowId, Derivation),
    Lemma { lemma: Lemma, rows: Range<usize>, clauses: Range<usize> },
    Learned { clause: u32, by: Argument, roots: Vec<TrailIndex> },
}

pub struct Log {
    first_rows: usize,
    pub first_clauses: usize,
    /// Each with the length that the level-0 trail had at the time.
    records: Vec<(TrailIndex, Record)>,
}

/// Which constraints and level-0 entries the last record depends on.
struct Needed {
    rows: Vec<bool>,
    clauses: Vec<bool>,
    entries: Vec<bool>,
}

impl Needed {
    fn mark(&mut self, constraint: Constraint) {
        match constraint {
            Constraint::Row(row) => self.rows[row.index()] = true,
            Constraint::Clause(clause) => self.clauses[clause.index()] = true,
        }
    }
}

impl Log {
    pub fn new(program: &Program) -> Self {
        Self { first_rows: program.rows.len(), first_clauses: program.clauses.len(), records: Vec::new() }
    }

    pub fn push(&mut self, bounds: &Propagator, record: Record) {
        self.records.push((bounds.root_length(), record));
    }

    /// The steps that lead to the last record, which is the empty clause.
    pub fn proof(&self, program: &Program, bounds: &Propagator) -> Vec<ProofStep> {
        let needed = self.needed(program, bounds);
        let mut rows: Vec<_> = (0..program.rows.len()).map(RowId::new).collect();
        let mut clauses: Vec<_> = (0..bounds.clauses.len()).map(ClauseId::new).collect();
        let (mut next_row, mut next_clause) =
            ((self.first_rows..).map(RowId::new), (self.first_clauses..).map(ClauseId::new));
        let mut steps = Vec::new();
        let mut index = 0;
        for (root_length, record) in &self.records {
            let renumber = |constraint: Constraint| match constraint {
                Constraint::Row(row) => Constraint::Row(rows[row.index()]),
                Constraint::Clause(clause) => Constraint::Clause(clauses[clause.index()]),
            };
            let entries = (index..*root_length as usize).filter(|&entry| needed.entries[entry]);
            let mut reasons: Vec<_> = entries.map(|entry| bounds.trail[entry].reason).collect();
            reasons.dedup();
            steps.extend(
                reasons
                    .into_iter()
                    .filter_map(Reason::constraint)
                    .map(|constraint| ProofStep::Tighten(renumber(constraint))),
            );
            index = *root_length as usize;
            match record {
                Record::Derived(row, derivation) if needed.rows[row.index()] => {
                    steps.push(ProofStep::Combine(derivation.multipliers()));
                    rows[row.index()] = next_row.next().unwrap_or_default();
                }
                // Later variables are numbered after a lemma's, so even an unused one stays.
                Record::Lemma { lemma, rows: new_rows, clauses: new_clauses } => {
                    steps.push(ProofStep::Lemma(lemma.clone()));
                    rows[new_rows.clone()].iter_mut().zip(&mut next_row).for_each(|(slot, id)| *slot = id);
                    clauses[new_clauses.clone()].iter_mut().zip(&mut next_clause).for_each(|(slot, id)| *slot = id);
                }
                Record::Learned { clause, by, .. } if needed.clauses[*clause as usize] => {
                    let weights = |multipliers: &Multipliers| {
                        multipliers.iter().map(|&(row, weight)| (rows[row.index()], weight)).collect()
                    };
                    let by = match by {
                        Argument::Chain(constraints) => {
                            Argument::Chain(constraints.iter().copied().map(renumber).collect())
                        }
                        // A ray has only the program's first clauses, which keep their numbers.
                        Argument::Farkas(ray) => Argument::Farkas(Ray { rows: weights(&ray.rows), ..ray.clone() }),
                        Argument::Divisibility(multipliers) => Argument::Divisibility(weights(multipliers)),
                    };
                    steps.push(ProofStep::Learn { clause: bounds.clauses[*clause as usize].clone(), by });
                    clauses[*clause as usize] = next_clause.next().unwrap_or_default();
                }
                Record::Derived(..) | Record::Learned { .. } => {}
            }
        }
        steps
    }

    fn needed(&self, program: &Program, bounds: &Propagator) -> Needed {
        let mut needed = Needed {
            rows: vec![false; program.rows.len()],
            clauses: vec![false; bounds.clauses.len()],
            entries: vec![false; bounds.trail.len()],
        };
        needed.clauses.last_mut().into_iter().for_each(|empty| *empty = true);
        let mut index = bounds.root_length();
        let mut explained = Reason::Chosen;
        for (root_length, record) in
            self.records.iter().rev().map(|(length, record)| (*length, Some(record))).chain([(0, None)])
        {
            while index > root_length {
                index -= 1;
                let entry = &bounds.trail[index as usize];
                if !needed.entries[index as usize] || entry.reason == explained {
                    continue;
                }
                explained = entry.reason;
                let premises = match entry.reason {
                    Reason::Half { half, since } => bounds.pass_premises(program, half, since),
                    reason => bounds.premises(program, reason, Some(entry.literal)),
                };
                premises.into_iter().for_each(|(premise, _)| needed.entries[premise as usize] = true);
                entry.reason.constraint().into_iter().for_each(|constraint| needed.mark(constraint));
            }
            if let Some(Record::Learned { clause, by, roots }) = record
                && needed.clauses[*clause as usize]
            {
                roots.iter().for_each(|&root| needed.entries[root as usize] = true);
                match by {
                    Argument::Chain(constraints) => constraints.iter().for_each(|&constraint| needed.mark(constraint)),
                    Argument::Farkas(Ray { rows, .. }) | Argument::Divisibility(rows) => {
                        rows.iter().for_each(|&(row, _)| needed.mark(Constraint::Row(row)))
                    }
                }
            }
        }
        needed
    }
}
