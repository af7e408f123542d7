//! Each variable as an automaton over the values that it may come to hold.

use std::rc::Rc;

use itertools::Itertools;

use super::command::Commands;
use super::term::{Store, Term, VariableId};
use super::{Allowance, Lowered};
use crate::front::syntax::limits::NODE_COST;
use crate::front::syntax::tree::Binary;
use crate::model::{Automaton, Condition, Linear, PlaceId, Role, StateId};

/// In increasing order.
pub type Values = Rc<[i64]>;

/// Where the variables and the counts are in the network.
pub struct Variables<'a> {
    pub store: &'a Store,
    pub domains: Vec<Values>,
    /// Each one's automaton and first place. One that never changes has none.
    homes: Vec<Option<(usize, usize)>>,
    counts: &'a [Linear],
}

impl<'a> Variables<'a> {
    /// Adds the automata, as yet without arcs, after others that have `places` places.
    pub fn new(
        store: &'a Store,
        commands: &Commands,
        counts: &'a [Linear],
        automata: &mut Vec<Automaton>,
        mut places: usize,
        allowance: &mut dyn Allowance,
    ) -> Lowered<Self> {
        let mut variables = Self { store, domains: Vec::new(), homes: Vec::new(), counts };
        for (variable, constants) in store.variables.iter().zip(assigned_constants(store, commands)) {
            let range = variable.low..=variable.high;
            let domain: Values = match constants {
                Some(values) => {
                    let values = values.into_iter().filter(|value| range.contains(value)).chain([variable.initial]);
                    values.sorted_unstable().dedup().collect()
                }
                None => {
                    allowance.spend(2 * NODE_COST * (variable.high - variable.low + 1) as usize, &variable.at)?;
                    range.collect()
                }
            };
            variables.homes.push((domain.len() > 1).then_some((automata.len(), places)));
            if domain.len() > 1 {
                let others = domain.iter().filter(|&&value| value != variable.initial);
                let states = [&variable.initial].into_iter().chain(others).map(i64::to_string).collect();
                automata.push(Automaton { name: variable.name.clone(), states, role: Role::Data, ..<_>::default() });
                places += domain.len();
            }
            variables.domains.push(domain);
        }
        Ok(variables)
    }

    pub fn automaton(&self, variable: VariableId) -> Option<usize> {
        self.homes[variable.index()].map(|(automaton, _)| automaton)
    }

    /// The first value comes first, and then the others in order.
    pub fn state(&self, variable: VariableId, value: i64) -> StateId {
        let initial = self.store.variables[variable.index()].initial;
        let position = self.domains[variable.index()].partition_point(|&other| other < value);
        StateId::new(if value == initial { 0 } else { position + usize::from(value < initial) })
    }

    /// A function of one variable as a sum over its places, unless it faults or passes 32 bits.
    pub fn tabulated(&self, variable: VariableId, term: &Term) -> Option<Linear> {
        let at = |value| term.given(variable, value, self.store).as_number().filter(|&own| i32::try_from(own).is_ok());
        let domain = &self.domains[variable.index()];
        let Some((_, first)) = self.homes[variable.index()] else { return at(domain[0]).map(Linear::constant) };
        let weighted = |&value: &i64| Some((PlaceId::new(first + self.state(variable, value).index()), at(value)?));
        Some(Linear { tokens: domain.iter().map(weighted).collect::<Option<_>>()?, ..Linear::default() }.normalised())
    }

    /// Where a guard is true, and where it is at fault; `None` unless it is linear.
    pub fn conditions(&self, term: &Term) -> Option<(Condition, Condition)> {
        let holds = match term {
            Term::Fault => return Some((Condition::FALSE, Condition::TRUE)),
            Term::Not(inner) => {
                let (holds, faults) = self.conditions(inner)?;
                return Some((Condition::all([!holds, !faults.clone()]), faults));
            }
            Term::Junction(conjunction, parts) => return self.junction(*conjunction, parts),
            Term::Binary(operator, sides) if is_comparison(*operator) && term.sole_variable().is_none() => {
                compared(self.sum(&sides[0])?.plus(-1, &self.sum(&sides[1])?)?, *operator)
            }
            _ => compared(self.sum(term)?, Binary::Unequal),
        };
        Some((holds, Condition::FALSE))
    }

    fn junction(&self, conjunction: bool, parts: &[Term]) -> Option<(Condition, Condition)> {
        // `passed` lists what lets evaluation go on past each part.
        let (mut passed, mut settled, mut faulted) = (Vec::new(), Vec::new(), Vec::new());
        let mut last_faulty = 0;
        for part in parts {
            let (holds, faults) = self.conditions(part)?;
            if faults != Condition::FALSE {
                faulted.push(Condition::all(passed.iter().cloned().chain([faults.clone()])));
                last_faulty = passed.len() + 1;
            }
            if conjunction {
                passed.push(holds);
            } else {
                let reached = passed[..last_faulty.min(passed.len())].iter().cloned();
                settled.push(Condition::all(reached.chain([holds.clone()])));
                passed.push(Condition::all([!holds, !faults]));
            }
        }
        Some((if conjunction { Condition::all(passed) } else { Condition::any(settled) }, Condition::any(faulted)))
    }

    fn sum(&self, term: &Term) -> Option<Linear> {
        match term.sole_variable() {
            Some(variable) => self.tabulated(variable, term),
            None => term.linear(&mut |part| match part {
                Term::Count(count) => Some(self.counts[*count].clone()),
                _ => self.tabulated(part.sole_variable()?, part),
            }),
        }
    }
}

impl Term {
    /// The term as a sum, given that of each part that is no number, sum or multiple.
    pub fn linear(&self, atom: &mut impl FnMut(&Self) -> Option<Linear>) -> Option<Linear> {
        match self {
            Self::Number(number) => Linear::default().plus(1, &Linear::constant(*number)),
            Self::Binary(Binary::Add, sides) => sides[0].linear(atom)?.plus(1, &sides[1].linear(atom)?),
            Self::Binary(Binary::Subtract, sides) => sides[0].linear(atom)?.plus(-1, &sides[1].linear(atom)?),
            Self::Binary(Binary::Multiply, sides)
                if let [Self::Number(factor), other] | [other, Self::Number(factor)] = &**sides =>
            {
                Linear::default().plus(*factor, &other.linear(atom)?)
            }
            _ => atom(self),
        }
    }
}

pub fn is_comparison(operator: Binary) -> bool {
    use Binary::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
    matches!(operator, Equal | Unequal | Less | AtMost | Greater | AtLeast)
}

/// How a sum of tokens compares with zero. Tokens are never negative, which may settle it.
fn compared(sum: Linear, operator: Binary) -> Condition {
    let at_least = |sum: Linear, least: i64| {
        let is_met = sum.constant >= least;
        let stays = sum.tokens.iter().all(|&(_, weight)| (weight > 0) == is_met);
        if stays { Condition::constant(is_met) } else { Condition::at_least(sum, least) }
    };
    match operator {
        Binary::Equal => Condition::all([at_least(sum.negated(), 0), at_least(sum, 0)]),
        Binary::Unequal => Condition::any([at_least(sum.negated(), 1), at_least(sum, 1)]),
        Binary::Less => at_least(sum.negated(), 1),
        Binary::AtMost => at_least(sum.negated(), 0),
        Binary::Greater => at_least(sum, 1),
        _ => at_least(sum, 0),
    }
}

/// A condition on counts alone, given their sums; `None` unless it is linear.
pub fn condition_on_counts(term: &Term, counts: &[Linear]) -> Option<Condition> {
    let variables = Variables { store: &Store::default(), domains: Vec::new(), homes: Vec::new(), counts };
    variables.conditions(term).filter(|(_, faults)| *faults == Condition::FALSE).map(|(holds, _)| holds)
}

/// For each variable, the values that are assigned to it, if all are constants.
fn assigned_constants(store: &Store, commands: &Commands) -> Vec<Option<Vec<i64>>> {
    let mut assigned = vec![Some(Vec::new()); store.variables.len()];
    let updates = commands.statements.iter().flat_map(|(statement, _)| &statement.updates);
    let mut note = |variable: VariableId, value: Option<i64>| match (&mut assigned[variable.index()], value) {
        (Some(values), Some(value)) => values.push(value),
        (values, _) => *values = None,
    };
    let mut noted = rustc_hash::FxHashSet::default();
    for (target, value) in updates {
        match *target {
            Term::Variable(variable) => note(variable, value.as_number()),
            Term::Element(array, _) if noted.insert((array, value.as_number())) => {
                for &variable in store.arrays[array.index()].values() {
                    note(variable, value.as_number());
                }
            }
            _ => {}
        }
    }
    assigned
}
