//! Splits a step into cases in which each variable is tested and changed on its own.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::command::Statement;
use super::term::{Term, VariableId};
use super::variables::{Values, Variables};
use super::{Allowance, Lowered};
use crate::front::source::{Diagnostic, Span};
use crate::front::syntax::limits::{NODE_COST, VARIANTS};
use crate::front::syntax::tree::Binary;
use crate::model::Condition;

/// A linear guard with more cases than this is left whole, as the guard of its event.
const FEW_CASES: usize = 64;

/// One way in which a step can go. No two cases apply in one state.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// The values that these variables must have.
    pub reads: BTreeMap<VariableId, Values>,
    /// Each new value, as a function of that variable's old one.
    pub writes: Vec<(VariableId, Term)>,
    pub guard: Condition,
    /// The statements that are at fault, by position. If there are any, nothing is written.
    pub faulty: Vec<usize>,
    /// What is wrong with the first of them.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    Evaluation,
    Range(VariableId),
    Conflict(VariableId),
}

impl Case {
    fn blame(&mut self, culprits: impl IntoIterator<Item = (usize, Fault)>) {
        for (statement, fault) in culprits {
            self.faulty.push(statement);
            self.fault.get_or_insert(fault);
        }
    }
}

/// What is left of the statements, once some variables have been given values.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Rest(Vec<Statement>);

pub struct Splitter<'a> {
    variables: &'a Variables<'a>,
    allowance: &'a mut dyn Allowance,
    at: &'a Span,
    cases: Vec<Case>,
    limit: usize,
}

pub fn too_many_variants(at: &Span) -> Diagnostic {
    let error = at.error(format!("this step must be split into more than {VARIANTS} cases, which is the limit"));
    error.hint(
        "it needs one for each combination of the values that it tells apart; use smaller ranges or several steps",
    )
}

impl<'a> Splitter<'a> {
    /// The cases of statements that are carried out together.
    pub fn cases(
        mut statements: Vec<Statement>,
        variables: &'a Variables<'a>,
        allowance: &'a mut dyn Allowance,
        at: &'a Span,
    ) -> Lowered<Vec<Case>> {
        let mut splitter = Self { variables, allowance, at, cases: Vec::new(), limit: FEW_CASES };
        let mut whole = Vec::new();
        for Statement { guard, .. } in &mut statements {
            if splitter.has_many_cases(guard)?
                && let Some((holds, _)) = variables.conditions(guard)
            {
                whole.push(holds);
                *guard = Term::TRUE;
            }
        }
        splitter.limit = VARIANTS;
        splitter.split(Rest(statements), Case { guard: Condition::all(whole), ..Case::default() })?;
        if splitter.cases.len() > VARIANTS { Err(too_many_variants(at)) } else { Ok(splitter.cases) }
    }

    /// Whether a guard that cannot be at fault has more than a few cases.
    fn has_many_cases(&mut self, guard: &Term) -> Lowered<bool> {
        let mut uses = Vec::new();
        note_uses(guard, 1, &mut uses);
        let sizes =
            uses.iter().map(|&(variable, _)| variable).unique().map(|one| self.variables.domains[one.index()].len());
        let sizes = sizes.sorted_unstable().collect_vec();
        // The last variable to be tested only passes or fails.
        if guard.may_fault() || sizes.iter().skip(1).fold(1, |cases, &size| size.saturating_mul(cases)) <= FEW_CASES {
            return Ok(false);
        }
        if sizes.len() > FEW_CASES
            && guard.any(&|term| matches!(term, Term::Junction(false, parts) if parts.len() > FEW_CASES))
        {
            return Ok(true);
        }
        self.split(Rest(vec![Statement { guard: guard.clone(), updates: Vec::new() }]), Case::default())?;
        Ok(std::mem::take(&mut self.cases).len() > FEW_CASES)
    }

    /// Takes out of a guard the conjuncts that test one variable each, and narrows those variables in their
    /// place. Returns false if one is left without a value.
    fn narrow(&mut self, guard: &mut Term, case: &mut Case) -> Lowered<bool> {
        if guard.as_number().is_some() || guard.may_fault() {
            return Ok(true);
        }
        let conjuncts = match std::mem::replace(guard, Term::TRUE) {
            Term::Junction(true, parts) => parts,
            other => vec![other],
        };
        let mut others = Vec::new();
        for conjunct in conjuncts {
            let Some(variable) = conjunct.sole_variable() else {
                others.push(conjunct);
                continue;
            };
            let domain = self.domain(variable, case);
            let allowed: Values = if let Term::Binary(Binary::Equal, sides) = &conjunct
                && let [Term::Variable(_), Term::Number(value)] | [Term::Number(value), Term::Variable(_)] = &**sides
            {
                domain.binary_search(value).ok().map(|_| *value).into_iter().collect()
            } else {
                self.spend(domain.len() * conjunct.size())?;
                let truths =
                    domain.iter().map(|&value| conjunct.given(variable, value, self.variables.store).as_number());
                // Only a number past 64 bits has no truth, and the general split deals with that.
                let Some(truths) = truths.collect::<Option<Vec<_>>>() else {
                    others.push(conjunct);
                    continue;
                };
                domain.iter().zip(truths).filter(|&(_, truth)| truth != 0).map(|(&value, _)| value).collect()
            };
            if allowed.is_empty() {
                return Ok(false);
            }
            if allowed.len() < domain.len() {
                case.reads.insert(variable, allowed);
            }
        }
        *guard = Term::junction(true, others);
        Ok(true)
    }

    /// Stops once there are more cases than the limit.
    fn split(&mut self, mut rest: Rest, mut case: Case) -> Lowered<()> {
        for statement in &mut rest.0 {
            if !self.narrow(&mut statement.guard, &mut case)? {
                return Ok(());
            }
        }
        if self.cases.len() > self.limit {
            return Ok(());
        }
        let Some(variable) = rest.next_variable() else { return self.test_counts(&rest.0, 0, case) };
        let (domain, size) = (self.domain(variable, &case), rest.size());
        self.spend(domain.len() * size * 2)?;
        // The values that leave the same work to do need not be told apart.
        let mut groups = FxHashMap::<Rest, Vec<i64>>::default();
        for &value in domain.iter() {
            if let Some(left) = rest.given(variable, value, self.variables) {
                groups.entry(left).or_default().push(value);
            }
        }
        self.spend(groups.len() * (size * NODE_COST + 2 * case.reads.len()))?;
        for (left, values) in groups.into_iter().sorted_unstable_by_key(|(_, values)| values[0]) {
            let mut case = case.clone();
            if values.len() < domain.len() {
                case.reads.insert(variable, values.into());
            }
            self.split(left, case)?;
        }
        Ok(())
    }

    /// Turns the guards from `first` on, which now read only counts, into conditions.
    fn test_counts(&mut self, statements: &[Statement], first: usize, mut case: Case) -> Lowered<()> {
        for (position, statement) in statements.iter().enumerate().skip(first) {
            let Some((holds, faults)) = self.variables.conditions(&statement.guard) else {
                let error = self.at.error("a number in this guard is too large");
                return Err(error.hint("a coefficient must be within 2^31, and a constant within 2^61"));
            };
            if faults != Condition::FALSE {
                let mut faulty = Case { guard: Condition::all([case.guard.clone(), faults]), ..case.clone() };
                faulty.blame([(position, Fault::Evaluation)]);
                self.test_counts(statements, position + 1, faulty)?;
            }
            case.guard = Condition::all([case.guard, holds]);
            if case.guard == Condition::FALSE || self.cases.len() > self.limit {
                return Ok(());
            }
        }
        let (mut writers, mut lost) = (BTreeMap::<VariableId, Vec<(usize, &Term)>>::new(), Vec::new());
        for (position, statement) in statements.iter().enumerate().filter(|(at, _)| !case.faulty.contains(at)) {
            for (target, value) in &statement.updates {
                match *target {
                    Term::Variable(variable) => writers.entry(variable).or_default().push((position, value)),
                    _ => lost.push((position, Fault::Evaluation)),
                }
            }
        }
        case.blame(lost);
        self.assign(&writers.into_iter().collect_vec(), case)
    }

    /// Splits by whether each variable gets one value within its range.
    fn assign(&mut self, writers: &[(VariableId, Vec<(usize, &Term)>)], mut case: Case) -> Lowered<()> {
        for (next, (variable, values)) in (1..).zip(writers) {
            if values.iter().all(|(position, _)| case.faulty.contains(position)) {
                continue;
            }
            let domain = self.domain(*variable, &case);
            let mut groups = BTreeMap::<Vec<(usize, Fault)>, Vec<i64>>::new();
            if values.iter().all(|(_, value)| value.first_variable().is_none()) {
                groups.insert(self.at_fault(*variable, values, domain[0]), Vec::new());
            } else {
                self.spend(domain.len() * values.iter().map(|(_, value)| value.size()).sum::<usize>())?;
                for &old in domain.iter() {
                    groups.entry(self.at_fault(*variable, values, old)).or_default().push(old);
                }
            }
            case.writes.push((*variable, values[0].1.clone()));
            let (faulty, olds) = groups.pop_first().expect("a variable has a value");
            if !groups.is_empty() {
                for (faulty, olds) in groups {
                    let mut other = case.clone();
                    other.reads.insert(*variable, olds.into());
                    other.blame(faulty);
                    self.assign(&writers[next..], other)?;
                }
                case.reads.insert(*variable, olds.into());
            }
            case.blame(faulty);
            if self.cases.len() > self.limit {
                return Ok(());
            }
        }
        if !case.faulty.is_empty() {
            case.writes.clear();
        }
        self.spend(NODE_COST * (2 + case.reads.len() + case.writes.len()))?;
        self.cases.push(case);
        Ok(())
    }

    /// The writers whose value is out of range, or all of them if they disagree.
    fn at_fault(&self, variable: VariableId, values: &[(usize, &Term)], old: i64) -> Vec<(usize, Fault)> {
        let (store, own) = (self.variables.store, &self.variables.store.variables[variable.index()]);
        let new = |value: &Term| value.given(variable, old, store).as_number();
        let agree = values.iter().filter_map(|(_, value)| new(value)).all_equal();
        let fault = |value| match new(value) {
            None => Some(Fault::Evaluation),
            Some(_) if !agree => Some(Fault::Conflict(variable)),
            Some(new) => (new < own.low || new > own.high).then_some(Fault::Range(variable)),
        };
        values.iter().filter_map(|&(position, value)| Some((position, fault(value)?))).collect()
    }

    fn domain(&self, variable: VariableId, case: &Case) -> Values {
        case.reads.get(&variable).unwrap_or(&self.variables.domains[variable.index()]).clone()
    }

    fn spend(&mut self, work: usize) -> Lowered<()> {
        self.allowance.spend(work, self.at)
    }
}

impl Rest {
    fn size(&self) -> usize {
        let updates =
            |one: &Statement| one.updates.iter().map(|(target, value)| target.size() + value.size()).sum::<usize>();
        self.0.iter().map(|one| one.guard.size() + updates(one)).sum()
    }

    /// The variable whose value helps most. Guards come first, since they rule cases out.
    fn next_variable(&self) -> Option<VariableId> {
        let mut uses = Vec::new();
        for statement in &self.0 {
            note_uses(&statement.guard, 1, &mut uses);
        }
        if uses.is_empty() {
            for (target, value) in self.0.iter().flat_map(|statement| &statement.updates) {
                let first = uses.len();
                note_uses(value, 1, &mut uses);
                match *target {
                    // A variable may depend on its own value, so that is read only as an index.
                    Term::Variable(own) => {
                        let others =
                            uses.drain(first..).filter(|&(used, weight)| used != own || weight > 1).collect_vec();
                        uses.extend(others);
                    }
                    _ => note_uses(target, 1, &mut uses),
                }
            }
        }
        let mut totals = FxHashMap::<VariableId, usize>::default();
        for &(variable, weight) in &uses {
            *totals.entry(variable).or_default() += weight;
        }
        uses.iter().rev().map(|&(variable, _)| variable).max_by_key(|variable| totals[variable])
    }

    /// `None` if a guard is then false.
    fn given(&self, variable: VariableId, value: i64, variables: &Variables) -> Option<Self> {
        let given = |term: &Term| term.given(variable, value, variables.store);
        let update = |(target, new): &(Term, Term)| match *target {
            Term::Variable(own) if own == variable && new.depends_only_on(own) => (target.clone(), new.clone()),
            Term::Variable(_) => (target.clone(), given(new)),
            // An element's indices are read, and the element is not.
            _ => (given(target), given(new)),
        };
        let statement = |one: &Statement| {
            let guard = match given(&one.guard) {
                Term::Number(0) => return None,
                Term::Number(_) => Term::TRUE,
                guard => guard,
            };
            Some(Statement { guard, updates: one.updates.iter().map(update).collect() })
        };
        self.0.iter().map(statement).collect::<Option<_>>().map(Self)
    }
}

/// An index weighs more than any number of plain uses, since nothing can be done with its element before.
fn note_uses(term: &Term, weight: usize, uses: &mut Vec<(VariableId, usize)>) {
    if let Term::Variable(variable) = *term {
        uses.push((variable, weight));
    }
    for part in term.parts() {
        note_uses(part, if matches!(term, Term::Element(..)) { 1 << 24 } else { weight }, uses);
    }
}
