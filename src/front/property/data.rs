//! Parameters and variables in properties.

use itertools::Itertools;

use super::environment::{Bindings, Lowered};
use super::lowering::Lowering;
use crate::front::data::{Term, VariableId};
use crate::front::fsp::scope::Dynamic;
use crate::front::source::Span;
use crate::front::syntax::limits::NODE_COST;
use crate::front::syntax::tree::{Domain, Expr, Form, Pattern, Piece, Set};
use crate::model::{Condition, Linear, Network, Place, PlaceId, Role};

/// A comparison that is not linear in its variables is split by their values.
#[derive(Default)]
pub struct Cases {
    /// The values in the case at hand.
    fixed: Vec<(VariableId, i64)>,
    /// The first variable that was read without having one of those.
    read: Option<VariableId>,
    /// Set with an error that a split may cure.
    pub is_wanted: bool,
    /// Set with the error for an index out of range.
    is_outside: bool,
}

impl Cases {
    /// Whether no variable has been given a value.
    pub fn is_whole(&self) -> bool {
        self.fixed.is_empty()
    }
}

impl Lowering<'_, '_> {
    /// Whether the pattern begins with the name of a parameter or a variable.
    pub fn is_data(&self, pattern: &Pattern, bindings: &Bindings) -> bool {
        matches!(pattern.pieces.first(), Some(Piece::Set(Set::Named(name))) if self.env.dynamic(name.word, bindings).is_some())
    }

    /// The value of the parameter or the variable.
    pub fn data(&mut self, pattern: &Pattern, bindings: &Bindings) -> Lowered<Linear> {
        let (span, names) = (&pattern.span, self.names(&pattern.span)?);
        let declared = &names.program.as_ref().expect("only FSP declares data").declared;
        let [Piece::Set(Set::Named(name)), indices @ ..] = &pattern.pieces[..] else { unreachable!("it is data") };
        if let (Some(Dynamic::Parameter(parameter)), []) = (self.env.dynamic(name.word, bindings), indices) {
            let value = declared.parameters[parameter].clone();
            // A target that uses no parameter has no places for them.
            self.counted.is_inexact |= value.tokens.iter().any(|&(place, _)| !names.has_parameter(place));
            return Ok(value);
        }
        let index = |piece: &Piece| match piece {
            Piece::Index(None, Domain::Value(index)) => Ok(Expr::clone(index)),
            _ => {
                Err(span.error("this must name one variable").hint("for several, write `forall [i:R]` or `sum [i:R]`"))
            }
        };
        let element =
            Expr { form: Form::Element(name.clone(), indices.iter().map(index).try_collect()?), span: span.clone() };
        let mut term = self.env.variable(declared, &element, bindings)?;
        loop {
            let variable = term.first_variable();
            match (&term, self.cases.fixed.iter().find(|fixed| Some(fixed.0) == variable)) {
                (&Term::Number(value), _) => return Ok(Linear::constant(value)),
                (_, Some(&(variable, value))) => term = term.given(variable, value, &declared.store),
                (&Term::Variable(variable), None) => {
                    self.cases.read = self.cases.read.or(Some(variable));
                    return Ok(names.network.variables[variable.index()].value.clone());
                }
                (Term::Fault, _) => {
                    self.cases.is_outside = true;
                    return Err(span.error(format!("an index of `{}` is out of range", name.span.text())));
                }
                _ => {
                    (self.cases.read, self.cases.is_wanted) = (variable, true);
                    return Err(span
                        .error("this is not linear")
                        .hint("only a comparison can have a variable as an index"));
                }
            }
        }
    }

    /// Lowers a comparison, for each value of a variable if need be. It is false where that puts an index out
    /// of range.
    pub fn by_cases(&mut self, at: &Span, lower: &impl Fn(&mut Self) -> Lowered<Condition>) -> Lowered<Condition> {
        (self.cases.read, self.cases.is_wanted, self.cases.is_outside) = (None, false, false);
        let variable = match (lower(self), self.cases.read) {
            (Ok(condition), None) => return Ok(condition),
            (Ok(condition), Some(_)) => return Ok(by_values(&condition, &self.names(at)?.network)),
            (Err(_), _) if self.cases.is_outside && !self.cases.fixed.is_empty() => return Ok(Condition::FALSE),
            (Err(_), Some(variable)) if self.cases.is_wanted => variable,
            (Err(error), _) => return Err(error),
        };
        let network = &self.names(at)?.network;
        let sum = &network.variables[variable.index()].value;
        let mut cases = Vec::new();
        for (place, value) in values(sum, network) {
            self.env.spend(100 * NODE_COST, at)?;
            self.cases.fixed.push((variable, value));
            let case = self.by_cases(at, lower);
            self.cases.fixed.pop();
            let is_there = place.map_or(Condition::TRUE, |place| Condition::at_least(Linear::of_place(place), 1));
            cases.push(Condition::all([is_there, case?]));
        }
        Ok(Condition::any(cases))
    }
}

/// Each value of a sum over the states of one automaton, with its place. A constant has none.
fn values(sum: &Linear, network: &Network) -> Vec<(Option<PlaceId>, i64)> {
    let Some(Place::State(id, _)) = sum.tokens.first().map(|&(place, _)| network.place(place)) else {
        return vec![(None, sum.constant)];
    };
    let weight = |place| sum.tokens.binary_search_by_key(&place, |term| term.0).map_or(0, |found| sum.tokens[found].1);
    network.places_of(id).map(PlaceId::new).map(|place| (Some(place), sum.constant + weight(place))).collect()
}

/// Says which values a variable may have, in place of weighing them. Linear programs learn more from that.
fn by_values(condition: &Condition, network: &Network) -> Condition {
    let owner =
        |&(place, _): &(PlaceId, i64)| if let Place::State(id, _) = network.place(place) { Some(id) } else { None };
    condition.map_atoms(&mut |atom| match atom {
        Condition::NonNegative(sum)
            if let Ok(Some(id)) = sum.tokens.iter().map(owner).all_equal_value()
                && sum.counts.is_empty()
                && network.automaton(id).role == Role::Data =>
        {
            let allowed = values(sum, network).into_iter().filter(|&(_, value)| value >= 0);
            let tokens = allowed.filter_map(|(place, _)| Some((place?, 1))).collect_vec();
            let is_certain = tokens.len() == network.places_of(id).len();
            if is_certain { Condition::TRUE } else { Condition::at_least(Linear { tokens, ..Linear::default() }, 1) }
        }
        _ => atom.clone(),
    })
}
