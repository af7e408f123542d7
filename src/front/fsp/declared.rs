//! The parameters, variables and idle states that a file declares.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiled;
use super::labels::{Label, Labels, Segment, Value, Word};
use super::limits::NODE_COST;
use super::scope::{Bindings, Dynamic, Scope};
use super::syntax::tree::{Declaration, Domain, Expr, Form, Idle, Item, Meaning, Name, Piece, Variable};
use crate::front::data::{ArrayId, Feasibility, Store, VariableId, VariableSpec, feasibility};
use crate::front::source::Span;
use crate::model::{Condition, Linear, PlaceId};

#[derive(Debug, Default)]
pub struct Declared {
    pub store: Store,
    /// Each parameter's value: a constant from `-D`, or the tokens of its place.
    pub parameters: Vec<Linear>,
    /// The names of those without a value. Their places are the first of the network.
    pub open: Vec<String>,
    pub assumption: Condition,
    /// Local states, each with its process if that was given.
    pub idle: FxHashSet<(Option<Word>, Label)>,
}

/// An array's indices as numbers. A word becomes one that no expression can yield by chance.
pub fn index_key(label: Label, labels: &Labels) -> impl Iterator<Item = i64> + use<> {
    labels.segments(label).into_iter().map(|segment| match segment {
        Segment::Number(number) => number.into(),
        Segment::Word(word) => i64::MIN + i64::from(word.0),
    })
}

impl Declared {
    /// All but the assumption. The scope has the constants and knows the names.
    pub fn new(declarations: &[Declaration], scope: &mut Scope) -> Compiled<Self> {
        let mut declared = Self::default();
        for declaration in declarations {
            match &declaration.item {
                Item::Parameters(names, _) => {
                    for name in names {
                        declared.add_parameter(name, scope)?;
                    }
                }
                Item::Variable(variable) => scope.exactly(|scope| declared.add_variable(variable, scope))?,
                Item::Idle(states) => {
                    for idle in states {
                        require_local(idle, declarations)?;
                        let Idle { process, state, indices } = idle;
                        let family = scope.family(state.word, &indices.pieces, &indices.span, &Bindings::new())?;
                        let process = process.as_ref().map(|name| name.word);
                        declared.idle.extend(family.into_iter().map(|(label, _)| (process, label)));
                    }
                }
                _ => {}
            }
        }
        Ok(declared)
    }

    fn add_parameter(&mut self, name: &Name, scope: &Scope) -> Compiled<()> {
        let text = name.span.text();
        self.parameters.push(match scope.overrides.get(&name.word) {
            None => {
                self.open.push(text.into());
                Linear::of_place(PlaceId::new(self.open.len() - 1))
            }
            Some(&Value::Number(value)) if value >= 0 => Linear::constant(value.into()),
            Some(_) => return Err(name.span.error(format!("-D {text}: a parameter is a whole number from 0 up"))),
        });
        Ok(())
    }

    fn add_variable(&mut self, variable: &Variable, scope: &mut Scope) -> Compiled<()> {
        let Variable { name, indices, .. } = variable;
        for piece in &indices.pieces {
            if let Piece::Index(_, Domain::Value(size)) = piece
                && !scope.names_many(size)
            {
                let error = size.span.error("an array's index is a range or a set, not a size");
                return Err(error.hint(format!("write `{}[0..{}-1]`", name.span.text(), size.span.text())));
            }
        }
        let mut elements = FxHashMap::default();
        for (label, bindings) in scope.family(name.word, &indices.pieces, &indices.span, &Bindings::new())? {
            scope.spend(10 * NODE_COST, &name.span)?;
            let (low, high) = range(variable, &bindings, scope)?;
            let initial = variable.initial.as_ref().map_or(Ok(low), |expr| scope.number(expr, &bindings))?;
            let text = scope.labels.state_text(label);
            if let Some(expr) = variable.initial.as_ref().filter(|_| initial < low || initial > high) {
                return Err(expr.span.error(format!("`{text}` starts at {initial}, outside its range {low}..{high}")));
            }
            elements
                .insert(index_key(label, &scope.labels).skip(1).collect(), VariableId::new(self.store.variables.len()));
            let (low, high, initial) = (low.into(), high.into(), initial.into());
            self.store.variables.push(VariableSpec { name: text, low, high, initial, at: name.span.clone() });
        }
        self.store.arrays.push(elements);
        Ok(())
    }

    /// Adds to the assumption, which must stay satisfiable.
    pub fn assume(&mut self, condition: Condition, at: &Span) -> Compiled<()> {
        self.assumption = Condition::all([std::mem::take(&mut self.assumption), condition]);
        match feasibility(&self.assumption, self.open.len()) {
            Feasibility::Satisfied(_) => Ok(()),
            Feasibility::Unknown => {
                Err(at.error("no values that satisfy this were found").hint("simplify it, or give some with `-D`"))
            }
            Feasibility::Impossible if self.open.len() < self.parameters.len() => {
                Err(at.error("the values given with `-D` break this assumption"))
            }
            Feasibility::Impossible => {
                Err(at.error("no values satisfy this assumption").hint("parameters are whole numbers from 0 up"))
            }
        }
    }

    /// Refuses a sum over the parameters that the assumption lets be negative. `fault` says what that means, and
    /// `cure` is the assumption that would prevent it.
    pub fn require_natural(&self, sum: &Linear, fault: &str, cure: &str, at: &Span) -> Compiled<()> {
        let negative = Condition::all([self.assumption.clone(), Condition::at_least(sum.negated(), 1)]);
        let error = match feasibility(&negative, self.open.len()) {
            Feasibility::Impossible => return Ok(()),
            _ if sum.tokens.is_empty() => return Err(at.error(fault)),
            Feasibility::Satisfied(values) => {
                let values = self.open.iter().zip(values).map(|(name, value)| format!("{name} = {value}")).join(", ");
                at.error(format!("{fault} with {values}"))
            }
            Feasibility::Unknown => at.error(format!("it cannot be ruled out that {fault}")),
        };
        Err(error.hint(format!("add `{cure}` to the parameters' `assume`")))
    }
}

fn range(variable: &Variable, bindings: &Bindings, scope: &mut Scope) -> Compiled<(i32, i32)> {
    let (low, high) = match (&variable.low, &variable.high) {
        (low, Some(high)) => (scope.number(low, bindings)?, scope.number(high, bindings)?),
        (Expr { form: Form::Name(word), span }, None) if let Some(ends) = scope.range(*word, span)? => ends,
        (other, None) => {
            let error = other.span.error("a variable needs a range of numbers");
            return Err(error.hint("write `0..3`, or the name of a `range`; a truth value is `0..1`"));
        }
    };
    if low > high {
        return Err(variable.low.span.error(format!("the range {low}..{high} is empty")));
    }
    Ok((low, high))
}

fn require_local(idle: &Idle, declarations: &[Declaration]) -> Compiled<()> {
    let locals = declarations.iter().flat_map(|declaration| match &declaration.item {
        Item::Definition(definition)
            if let Meaning::Process(process) = &definition.meaning
                && idle.process.as_ref().is_none_or(|name| name.word == definition.heading.name.word) =>
        {
            &process.locals[..]
        }
        _ => &[],
    });
    let (at, names) = (&idle.state.span, locals.map(|local| local.name.span.text()).chain(["STOP"]));
    if names.clone().contains(&at.text()) {
        return Ok(());
    }
    let owner = idle.process.as_ref().map_or(String::new(), |name| format!(" called `{}`", name.span.text()));
    Err(at.error(format!("no process{owner} has a local state `{}`", at.text())).suggest(at.text(), names))
}

/// The names that stand for parameters and variables, in the order in which [`Declared::new`] numbers them.
pub fn dynamic_names(declarations: &[Declaration]) -> Vec<(&Name, Dynamic)> {
    let (mut names, mut parameters, mut arrays) = (Vec::new(), 0.., 0..);
    for declaration in declarations {
        match &declaration.item {
            Item::Parameters(own, _) => names.extend(own.iter().zip(parameters.by_ref().map(Dynamic::Parameter))),
            Item::Variable(variable) => {
                let (array, indices) = (arrays.next().unwrap_or_default(), variable.indices.pieces.len());
                names.push((&variable.name, Dynamic::Variable(ArrayId::new(array), indices)));
            }
            _ => {}
        }
    }
    names
}
