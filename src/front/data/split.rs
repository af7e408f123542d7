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
            let has_many = guard.first_variable().is_some_and(|first| !guard.depends_only_on(first));
            if has_many && !guard.may_fault() {
                splitter.split(Rest(vec![Statement { guard: guard.clone(), updates: Vec::new() }]), Case::default())?;
                if std::mem::take(&mut splitter.cases).len() > FEW_CASES
                    && let Some((holds, _)) = variables.conditions(guard)
                {
                    whole.push(holds);
                    *guard = Term::TRUE;
                }
            }
        }
        splitter.limit = VARIANTS;
        splitter.split(Rest(statements), Case { guard: Condition::all(whole), ..Case::default() })?;
        if splitter.cases.len() > VARIANTS { Err(too_many_variants(at)) } else { Ok(splitter.cases) }
    }

    /// Stops once there are more cases than the limit.
    fn split(&mut self, rest: Rest, case: Case) -> Lowered<()> {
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
                faulty.faulty.push(position);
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
                    _ => lost.push(position),
                }
            }
        }
        case.faulty.extend(lost);
        self.assign(&writers.into_iter().collect_vec(), case)
    }

    /// Splits by whether each variable gets one value within its range.
    fn assign(&mut self, writers: &[(VariableId, Vec<(usize, &Term)>)], mut case: Case) -> Lowered<()> {
        for (next, (variable, values)) in (1..).zip(writers) {
            if values.iter().all(|(position, _)| case.faulty.contains(position)) {
                continue;
            }
            let domain = self.domain(*variable, &case);
            let mut groups = BTreeMap::<Vec<usize>, Vec<i64>>::new();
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
                    other.faulty.extend(faulty);
                    self.assign(&writers[next..], other)?;
                }
                case.reads.insert(*variable, olds.into());
            }
            case.faulty.extend(faulty);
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
    fn at_fault(&self, variable: VariableId, values: &[(usize, &Term)], old: i64) -> Vec<usize> {
        let (store, own) = (self.variables.store, &self.variables.store.variables[variable.index()]);
        let new = |value: &Term| value.given(variable, old, store).as_number();
        let agree = values.iter().filter_map(|(_, value)| new(value)).all_equal();
        let is_wrong = |value| !agree || new(value).is_none_or(|new| new < own.low || new > own.high);
        values.iter().filter(|(_, value)| is_wrong(value)).map(|&(position, _)| position).collect()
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
