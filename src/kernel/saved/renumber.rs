//! Between the numbers of a network and those of a file, which are positions in its list of names.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::dictionary::{Dictionary, Kind};
use crate::kernel::encode::{Case, Incidence};
use crate::kernel::ilp::{Literal, Var, View};
use crate::kernel::proof::{
    Argument, Certificate, Constraint, Lemma, Multipliers, PlaceBound, Proof, ProofStep, ProvedLemma, Rejection,
    Statement,
};
use crate::model::{Check, EventId};

type Outcome<T = ()> = Result<T, Rejection>;

/// The certificate with each number replaced by a position in a list of names, and that list.
pub fn to_names(certificate: &Certificate, check: &Check) -> Outcome<(Certificate, Vec<String>)> {
    let mut positions = FxHashMap::default();
    let saved = Renumbering::apply(Task::Save(&mut positions), certificate, check)?;
    Ok((saved, positions.into_iter().sorted_by_key(|&(_, position)| position).map(|(name, _)| name).collect()))
}

/// The reverse of [`to_names`], for a network that may be numbered in another way.
pub fn from_names(saved: &Certificate, names: &[String], check: &Check) -> Outcome<Certificate> {
    Renumbering::apply(Task::Load(names), saved, check)
}

enum Task<'a> {
    Save(&'a mut FxHashMap<String, usize>),
    Load(&'a [String]),
}

struct Renumbering<'a> {
    task: Task<'a>,
    /// Of the network alone, and of the program at hand.
    network_names: Dictionary,
    dictionary: Dictionary,
}

impl Renumbering<'_> {
    fn apply(task: Task, certificate: &Certificate, check: &Check) -> Outcome<Certificate> {
        let plain = Arc::new(Incidence::new(Arc::clone(&check.network)));
        let network_names = Dictionary::new(&check.network);
        let mut renumbering = Renumbering { task, network_names, dictionary: Dictionary::default() };
        let mut renumbered = certificate.clone();
        for ((case, _), proof) in certificate.claims(check)?.cases.iter().zip(renumbered.proofs_mut()) {
            renumbering.proof(proof, &plain, case)?;
        }
        Ok(renumbered)
    }

    /// The program grows step by step as it will in the checker, so that each step's additions get names.
    fn proof(&mut self, proof: &mut Proof, plain: &Arc<Incidence>, case: &Case) -> Outcome {
        for lemma in &mut proof.lemmas {
            let mut own = ProvedLemma { condition: lemma.condition.clone(), cases: Vec::new() };
            if let Task::Load(_) = self.task {
                self.dictionary = self.network_names.clone();
                self.statement(&mut own.condition)?;
            }
            for (case, proof) in own.claims(&plain.network)?.iter().zip(&mut lemma.cases) {
                self.proof(proof, plain, case)?;
            }
        }
        self.dictionary = self.network_names.clone();
        if let Some(invariant) = &mut proof.invariant {
            return invariant.places_mut().try_for_each(|place| self.replace(Kind::Place, &mut place.0).map(drop));
        }
        let mut encoding = match self.task {
            Task::Save(_) => proof.encoding(plain, case).and_then(|encoding| self.header(proof).map(|()| encoding))?,
            Task::Load(_) => self.header(proof).and_then(|()| proof.encoding(plain, case))?,
        };
        if encoding.program.overflowed {
            return Err("a number in the program is too large".into());
        }
        self.dictionary.add_encoding(&encoding);
        for (number, step) in proof.steps.iter_mut().enumerate() {
            match self.task {
                Task::Save(_) => step.extend(&mut encoding).and_then(|()| self.step(step))?,
                Task::Load(_) => self.step(step).and_then(|()| step.extend(&mut encoding))?,
            }
            self.dictionary.add_new(&encoding, Some(number));
        }
        Ok(())
    }

    /// The new number, and whether what it stands for changes sign.
    fn translate(&mut self, kind: Kind, number: usize) -> Outcome<(usize, bool)> {
        let list = &self.dictionary[kind];
        match &mut self.task {
            Task::Save(positions) => {
                let name = list.name(number).ok_or("a number in the proof stands for nothing")?;
                let next = positions.len();
                let position = positions.get(name).copied().or_else(|| positions.insert(name.into(), next));
                Ok((position.unwrap_or(next), list.is_negated(number)))
            }
            Task::Load(names) => {
                let name = names.get(number).ok_or("a number in the proof has no name")?;
                let absent = || Rejection(format!("it rests on `{name}`, which this model's equations do not have"));
                let number = list.number(name).ok_or_else(absent)?;
                Ok((number, list.is_negated(number)))
            }
        }
    }

    /// Replaces a number, and says whether what it stands for changes sign.
    fn replace(&mut self, kind: Kind, number: &mut u32) -> Outcome<bool> {
        let (new, is_negated) = self.translate(kind, *number as usize)?;
        *number = Var::new(new).0;
        Ok(is_negated)
    }

    fn header(&mut self, proof: &mut Proof) -> Outcome {
        for lemma in &mut proof.lemmas {
            self.statement(&mut lemma.condition)?;
        }
        for members in &mut proof.products {
            for member in members.iter_mut() {
                self.replace(Kind::Process, &mut member.0)?;
            }
            members.sort_unstable();
        }
        self.events(proof.cuts.iter_mut().flat_map(|cut| cut.events.listed()))
    }

    fn statement(&mut self, statement: &mut Statement) -> Outcome {
        match statement {
            Statement::NonNegative(tokens, counts, _) => {
                for (place, _) in tokens {
                    self.replace(Kind::Place, &mut place.0)?;
                }
                self.events(counts.iter_mut().map(|(event, _)| event))
            }
            Statement::Enabled(events) => self.events(events),
            Statement::Stuck | Statement::Failed => Ok(()),
            Statement::Not(inner) => self.statement(inner),
            Statement::All(parts) | Statement::Any(parts) => parts.iter_mut().try_for_each(|part| self.statement(part)),
        }
    }

    fn events<'e>(&mut self, events: impl IntoIterator<Item = &'e mut EventId>) -> Outcome {
        for event in events {
            self.replace(Kind::Flow, &mut event.0)?;
        }
        Ok(())
    }

    fn step(&mut self, step: &mut ProofStep) -> Outcome {
        match step {
            ProofStep::Combine(multipliers) => self.multipliers(multipliers),
            ProofStep::Lemma(lemma) => self.lemma(lemma),
            ProofStep::Tighten(constraint) => self.constraint(constraint),
            ProofStep::Learn { clause, by } => {
                for Literal { view, .. } in clause {
                    let (var, is_negated) = self.translate(Kind::Variable, view.var().index())?;
                    *view = View::signed(Var::new(var), view.is_negative() != is_negated);
                }
                self.argument(by)
            }
        }
    }

    fn argument(&mut self, argument: &mut Argument) -> Outcome {
        match argument {
            Argument::Chain(constraints) => constraints.iter_mut().try_for_each(|part| self.constraint(part)),
            Argument::Divisibility(multipliers) => self.multipliers(multipliers),
            Argument::Farkas(ray) => {
                for (clause, _) in &mut ray.clauses {
                    self.replace(Kind::Clause, &mut clause.0)?;
                }
                self.multipliers(&mut ray.rows)
            }
        }
    }

    fn constraint(&mut self, constraint: &mut Constraint) -> Outcome {
        match constraint {
            Constraint::Row(row) => self.replace(Kind::Row, &mut row.0)?,
            Constraint::Clause(clause) => self.replace(Kind::Clause, &mut clause.0)?,
        };
        Ok(())
    }

    fn multipliers(&mut self, multipliers: &mut Multipliers) -> Outcome {
        for (row, weight) in multipliers {
            if self.replace(Kind::Row, &mut row.0)? {
                *weight = weight.saturating_neg();
            }
        }
        Ok(())
    }

    fn lemma(&mut self, lemma: &mut Lemma) -> Outcome {
        match lemma {
            Lemma::Siphon(siphon) => {
                for PlaceBound::AtMost(place, _) | PlaceBound::AtLeast(place, _) in &mut siphon.bounds {
                    self.replace(Kind::Place, &mut place.0)?;
                }
                for flow in &mut siphon.unused {
                    *flow = self.translate(Kind::Flow, *flow)?.0;
                }
            }
            Lemma::Supply(supply) => _ = self.replace(Kind::Place, &mut supply.place.0)?,
            Lemma::Threshold(threshold) => self.events([&mut threshold.event])?,
            Lemma::Prefix { events, .. } => self.events(events)?,
        }
        Ok(())
    }
}
