//! Constants, ranges and sets, and the values of expressions and labels that use them.

use std::sync::Arc;

use itertools::{Either, Itertools};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::labels::{Label, Labels, Segment, Value, Word};
use super::limits::{EXPANSION, NODE_COST, WORK};
use super::syntax::tree::{
    Binary, Declaration, Domain, Expr, Form, Heading, Item, Name, Pattern, Piece, Quantifier, Set, Unary,
};
use crate::front::data::{Allowance, ArrayId};
use crate::front::source::{Diagnostic, Span};

/// The parameters and variables in force, innermost last.
pub type Bindings = SmallVec<[(Word, Value); 3]>;

/// The labels that a pattern stands for, each with the variables that it binds.
pub type Expansion = SmallVec<[(Label, Bindings); 1]>;

/// A name whose value is not known while the model is compiled.
#[derive(Clone, Copy, Debug)]
pub enum Dynamic {
    /// By its position among those declared with `param`.
    Parameter(usize),
    /// With its number of indices.
    Variable(ArrayId, usize),
}

/// What the file has declared. One name may be a constant, a range and a set.
#[derive(Clone, Debug, Default)]
pub struct Globals {
    pub constants: FxHashMap<Word, Value>,
    pub dynamic: FxHashMap<Word, Dynamic>,
    ranges: FxHashMap<Word, (i32, i32)>,
    sets: FxHashMap<Word, Arc<[Label]>>,
    /// The names whose value passed 32 bits.
    wrapped: FxHashSet<Word>,
}

/// Everything that evaluation reads and adds to.
#[derive(Debug, Default)]
pub struct Scope {
    pub labels: Labels,
    pub globals: Globals,
    /// Values from the command line, which replace those of constants.
    pub overrides: FxHashMap<Word, Value>,
    /// A capitalised name that is no set stands for itself, as the names in a net may.
    pub literal_names: bool,
    pub warnings: Vec<Diagnostic>,
    warned: FxHashSet<(String, usize)>,
    /// Steps taken and room used, in the units of `limits::WORK`.
    pub work: usize,
    /// How many labels `work` has paid for.
    paid_labels: usize,
    /// The parameters that were given a value that passed 32 bits.
    wrapped_arguments: FxHashSet<(Word, Value)>,
    exact: bool,
    /// How many wrapped values have been made or used.
    wraps: usize,
}

impl Allowance for Scope {
    fn spend(&mut self, work: usize, at: &Span) -> Result<(), Diagnostic> {
        Scope::spend(self, work, at)
    }
}

impl Scope {
    /// Counts work, and refuses to go on once there has been too much.
    pub fn spend(&mut self, work: usize, span: &Span) -> Result<(), Diagnostic> {
        let new_labels = self.labels.count() - std::mem::replace(&mut self.paid_labels, self.labels.count());
        self.work = self.work.saturating_add(work).saturating_add(NODE_COST * new_labels);
        if self.work > WORK {
            let error = span.error("this expands to more states, transitions or names than the size limit allows");
            return Err(error.hint("use smaller ranges; a `counter` or `copies` costs the same at any size"));
        }
        Ok(())
    }

    /// Does work with a fresh allowance, and then forgets what it declared.
    pub fn temporarily<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let globals = self.globals.clone();
        (self.work, self.paid_labels) = (0, self.labels.count());
        let result = work(self);
        (self.globals, self.warnings, self.warned) = (globals, Vec::new(), FxHashSet::default());
        result
    }

    /// Compiles the model once more, with an allowance of its own and without repeating its warnings.
    pub fn again<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        use std::mem::take;
        let before = (take(&mut self.work), take(&mut self.exact), take(&mut self.warnings));
        let result = work(self);
        (self.work, self.exact, self.warnings) = before;
        result
    }

    /// Does work in which passing 32 bits is an error: only LTSA's own constructs wrap.
    pub fn exactly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.exact, true);
        let result = work(self);
        self.exact = before;
        result
    }

    /// Warns once per place.
    pub fn warn(&mut self, span: &Span, warning: impl FnOnce(&Labels) -> Diagnostic) {
        if self.warned.insert((span.source().name().into(), span.bytes().start)) {
            self.warnings.push(warning(&self.labels));
        }
    }

    /// Evaluates the constants, ranges and sets, in order.
    pub fn declare(&mut self, declarations: &[Declaration]) -> Result<(), Diagnostic> {
        let none = &Bindings::new();
        for declaration in declarations {
            let wraps = self.wraps;
            let (name, repeated) = match &declaration.item {
                Item::Constant(name, value) => {
                    let value = self.overrides.get(&name.word).copied().map_or_else(|| self.value(value, none), Ok)?;
                    (name, self.globals.constants.insert(name.word, value).is_some())
                }
                Item::Range(name, low, high) => {
                    let ends = (self.number(low, none)?, self.number(high, none)?);
                    (name, self.globals.ranges.insert(name.word, ends).is_some())
                }
                Item::Set(name, set) => {
                    let members = self.set(set, none)?;
                    (name, self.globals.sets.insert(name.word, members).is_some())
                }
                _ => continue,
            };
            if repeated || self.globals.dynamic.contains_key(&name.word) {
                return Err(defined_twice(name));
            }
            if self.wraps > wraps {
                self.globals.wrapped.insert(name.word);
            }
        }
        Ok(())
    }

    /// Binds a definition's parameters to the arguments, or to their defaults if there are none.
    pub fn bind(&mut self, heading: &Heading, arguments: &[Value], call: &Span) -> Result<Bindings, Diagnostic> {
        let (wanted, given) = (heading.parameters.len(), arguments.len());
        if given != 0 && given != wanted {
            let (name, plural) = (heading.name.span.text(), if wanted == 1 { "" } else { "s" });
            let error = call.error(format!("`{name}` has {wanted} parameter{plural} but is given {given}"));
            return Err(error.hint("give all the arguments, or none for the defaults"));
        }
        let mut bindings = Bindings::new();
        for (position, (word, default)) in heading.parameters.iter().enumerate() {
            let value = match arguments.get(position) {
                Some(&value) => value,
                None => self.argument(*word, default, &Bindings::new())?,
            };
            bindings.push((*word, value));
        }
        Ok(bindings)
    }

    /// The value for a parameter. Whether it wrapped matters if a counter or the like goes on to use it.
    pub fn argument(&mut self, parameter: Word, expr: &Expr, bindings: &Bindings) -> Result<Value, Diagnostic> {
        let wraps = self.wraps;
        let value = self.value(expr, bindings)?;
        if self.wraps > wraps {
            self.wrapped_arguments.insert((parameter, value));
        }
        Ok(value)
    }

    pub fn lookup(&self, word: Word, bindings: &Bindings) -> Option<Value> {
        let bound = bindings.iter().rev().find(|&&(name, _)| name == word).map(|&(_, value)| value);
        bound.or_else(|| self.globals.constants.get(&word).copied())
    }

    /// The parameter or the variable of this name, unless a binding hides it.
    pub fn dynamic(&self, word: Word, bindings: &Bindings) -> Option<Dynamic> {
        self.globals.dynamic.get(&word).copied().filter(|_| bindings.iter().all(|&(bound, _)| bound != word))
    }

    /// The ends of the range of this name.
    pub fn range(&mut self, word: Word, at: &Span) -> Result<Option<(i32, i32)>, Diagnostic> {
        self.globals.ranges.get(&word).copied().map(|ends| self.use_global(word, at).map(|()| ends)).transpose()
    }

    pub fn is_set(&self, word: Word) -> bool {
        self.globals.sets.contains_key(&word)
    }

    pub fn values(&mut self, list: &[Expr], bindings: &Bindings) -> Result<SmallVec<[Value; 2]>, Diagnostic> {
        list.iter().map(|one| self.value(one, bindings)).collect()
    }

    pub fn value(&mut self, expr: &Expr, bindings: &Bindings) -> Result<Value, Diagnostic> {
        self.spend(1 + bindings.len() / 8, &expr.span)?;
        Ok(Value::Number(match &expr.form {
            Form::Number(number) => i32::try_from(*number)
                .map_err(|_| expr.span.error("this number is too large").hint("FSP's numbers go up to 2147483647"))?,
            Form::Name(word) => {
                if self.wraps > 0 {
                    match bindings.iter().rfind(|(bound, _)| bound == word) {
                        Some(bound) if self.wrapped_arguments.contains(bound) => self.use_wrapped(&expr.span)?,
                        Some(_) => {}
                        None => self.use_global(*word, &expr.span)?,
                    }
                }
                return self.lookup(*word, bindings).ok_or_else(|| self.undefined(*word, &expr.span, bindings));
            }
            Form::LabelValue(pattern) => match self.expand(pattern, bindings)?.as_slice() {
                [(label, _)] => return Ok(self.labels.value(*label)),
                _ => return Err(expr.span.error("a label used as a value must stand for exactly one action")),
            },
            Form::SetSize(set) => self.set(set, bindings)?.len().try_into().expect("sets are limited in size"),
            Form::SetMember(set, position) => {
                let (members, position) = (self.set(set, bindings)?, self.number(position, bindings)?);
                let member = usize::try_from(position).ok().and_then(|position| members.get(position));
                let missing = || expr.span.error(format!("a set of {} has no member {position}", members.len()));
                return member.map(|&label| self.labels.value(label)).ok_or_else(|| missing().hint("the first is 0"));
            }
            Form::Unary(Unary::Minus, inner) => {
                let (result, wrapped) = self.number(inner, bindings)?.overflowing_neg();
                if wrapped {
                    self.wrap(result, &expr.span)?;
                }
                result
            }
            Form::Unary(Unary::Not, inner) => (self.number(inner, bindings)? == 0).into(),
            Form::Unary(Unary::Plus, inner) => self.number(inner, bindings)?,
            Form::Quantified(quantifier, indices, body) => {
                self.exactly(|scope| scope.quantified(*quantifier, indices, body, bindings))?
            }
            Form::Element(name, _) if self.dynamic(name.word, bindings).is_some() => {
                return Err(self.undefined(name.word, &expr.span, bindings));
            }
            Form::Element(name, _) => return Err(self.no_variable(name, bindings)),
            Form::Tokens(_) => {
                let error = expr.span.error("a count can be read only in a guard or a property");
                return Err(
                    error.hint(format!("test it before an action, as in `when ({} > 0) a -> P`", expr.span.text()))
                );
            }
            Form::Chain(first, links) => {
                let mut left = self.value(first, bindings)?;
                for (operator, right) in links {
                    left = Value::Number(self.apply(left, &first.span, *operator, right, bindings)?);
                }
                return Ok(left);
            }
        }))
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        indices: &Pattern,
        body: &Expr,
        bindings: &Bindings,
    ) -> Result<i32, Diagnostic> {
        let mut sum = 0_i32;
        for (_, bindings) in self.expand(indices, bindings)? {
            match (quantifier, self.number(body, &bindings)?) {
                (Quantifier::Sum, value) => {
                    sum = sum.checked_add(value).ok_or_else(|| body.span.error("this passes 32 bits"))?
                }
                (_, value) if (value != 0) == (quantifier == Quantifier::Exists) => return Ok((value != 0).into()),
                _ => {}
            }
        }
        Ok(if quantifier == Quantifier::Forall { 1 } else { sum })
    }

    pub fn number(&mut self, expr: &Expr, bindings: &Bindings) -> Result<i32, Diagnostic> {
        let value = self.value(expr, bindings)?;
        self.numeric(value, &expr.span)
    }

    pub fn numeric(&self, value: Value, span: &Span) -> Result<i32, Diagnostic> {
        match value {
            Value::Number(number) => Ok(number),
            Value::Label(label) => {
                Err(span.error(format!("a number is needed here, but this is the label `{}`", self.labels.text(label))))
            }
        }
    }

    fn apply(
        &mut self,
        left: Value,
        at: &Span,
        operator: Binary,
        right: &Expr,
        bindings: &Bindings,
    ) -> Result<i32, Diagnostic> {
        if let Binary::Equal | Binary::Unequal = operator {
            return Ok(((left == self.value(right, bindings)?) == (operator == Binary::Equal)).into());
        }
        let a = self.numeric(left, at)?;
        if operator == Binary::And && a == 0 || operator == Binary::Or && a != 0 {
            return Ok((a != 0).into());
        }
        let b = self.number(right, bindings)?;
        let (result, wrapped) = match operator {
            Binary::Divide | Binary::Remainder if b == 0 => return Err(right.span.error("division by zero")),
            Binary::Add => a.overflowing_add(b),
            Binary::Subtract => a.overflowing_sub(b),
            Binary::Multiply => a.overflowing_mul(b),
            Binary::Divide => a.overflowing_div(b),
            Binary::Remainder => (a.wrapping_rem(b), false),
            Binary::ShiftLeft => {
                let (result, masked) = a.overflowing_shl(b.cast_unsigned());
                (result, masked || result.wrapping_shr(b.cast_unsigned()) != a)
            }
            Binary::ShiftRight => a.overflowing_shr(b.cast_unsigned()),
            Binary::BitOr => (a | b, false),
            Binary::BitXor => (a ^ b, false),
            Binary::BitAnd => (a & b, false),
            Binary::Less => ((a < b).into(), false),
            Binary::AtMost => ((a <= b).into(), false),
            Binary::Greater => ((a > b).into(), false),
            Binary::AtLeast => ((a >= b).into(), false),
            Binary::And | Binary::Or => ((b != 0).into(), false),
            Binary::Equal | Binary::Unequal => unreachable!("labels can be compared too, above"),
        };
        if wrapped {
            self.wrap(result, &at.to(&right.span))?;
        }
        Ok(result)
    }

    fn wrap(&mut self, result: i32, span: &Span) -> Result<(), Diagnostic> {
        if self.exact {
            return Err(span.error("this passes 32 bits").hint("FSP's numbers go up to 2147483647"));
        }
        self.wraps += 1;
        self.warn(span, |_| span.warning(format!("this passes 32 bits and wraps round to {result}, as in LTSA")));
        Ok(())
    }

    /// Notes the use of a constant or a range, whose declaration may have wrapped.
    fn use_global(&mut self, word: Word, span: &Span) -> Result<(), Diagnostic> {
        if self.globals.wrapped.contains(&word) { self.use_wrapped(span) } else { Ok(()) }
    }

    fn use_wrapped(&mut self, span: &Span) -> Result<(), Diagnostic> {
        if self.exact {
            let error = span.error(format!("`{}` passes 32 bits where it is declared or given", span.text()));
            return Err(error.hint("FSP's numbers go up to 2147483647"));
        }
        self.wraps += 1;
        Ok(())
    }

    pub fn undefined(&self, word: Word, span: &Span, bindings: &Bindings) -> Diagnostic {
        let name = self.labels.spelling(word);
        match self.globals.dynamic.get(&word) {
            Some(Dynamic::Variable(..)) => {
                let error = span.error(format!("`{name}` is a variable, but a constant is needed here"));
                return error.hint(format!(
                    "bind its value in an action, as in `read[t = {}]`, and use `t`; or test it with `when`",
                    span.text()
                ));
            }
            Some(Dynamic::Parameter(_)) => {
                let error = span.error(format!("`{name}` is a parameter, but a constant is needed here"));
                return error.hint(format!("a parameter can stand in `copies`, a counter, `when` and properties; otherwise write `const {name} = 3`"));
            }
            None if matches!(name, "true" | "false" | "True" | "False") => {
                return span.error(format!("`{name}` is not a value")).hint("write 1 for true and 0 for false");
            }
            None => {}
        }
        if self.globals.ranges.contains_key(&word) || self.is_set(word) {
            let error = span.error(format!("`{name}` is a range or a set, but one value is needed here"));
            return error.hint(format!("bind a variable in an action, as in `a[i:{name}]`, and use that"));
        }
        let error = if name.starts_with(char::is_uppercase) {
            span.error(format!("no constant, range, set or parameter is called `{name}`"))
                .hint(format!("declare it first, as in `const {name} = 3`"))
        } else {
            span.error(format!("the index `{name}` is not bound here")).hint(format!(
                "an index such as `[{name}:0..3]` binds it for what follows, but not outside braces; the label is `'{name}`"
            ))
        };
        let Globals { constants, ranges, sets, dynamic, .. } = &self.globals;
        let known = bindings
            .iter()
            .map(|(word, _)| word)
            .chain(constants.keys())
            .chain(ranges.keys())
            .chain(sets.keys())
            .chain(dynamic.keys());
        error.suggest(name, known.map(|&word| self.labels.spelling(word)))
    }

    /// The error for a name that is indexed or assigned to, but is no variable.
    pub fn no_variable(&self, name: &Name, bindings: &Bindings) -> Diagnostic {
        let text = name.span.text();
        if self.lookup(name.word, bindings).is_some() || self.dynamic(name.word, bindings).is_some() {
            return name.span.error(format!("`{text}` is a constant or a parameter, not a variable"));
        }
        let error = name.span.error(format!("no variable is called `{text}`"));
        let known = self.globals.dynamic.keys().map(|&word| self.labels.spelling(word));
        error.hint(format!("declare it, as in `var {text} : 0..3` or `var {text}[0..2] : 0..3`; a counter changes by `up` and `down`")).suggest(text, known)
    }

    /// The members in order of first occurrence.
    pub fn set(&mut self, set: &Set, bindings: &Bindings) -> Result<Arc<[Label]>, Diagnostic> {
        match set {
            Set::Named(name) => match (self.globals.sets.get(&name.word), self.lookup(name.word, bindings)) {
                (Some(members), _) => Ok(members.clone()),
                _ if self.literal_names => Ok([self.labels.of_word(name.word)].into()),
                (_, Some(value)) => Ok([self.labels.extend(Label::EMPTY, value)].into()),
                _ => Err(name
                    .span
                    .error(format!("no set is called `{}`", name.span.text()))
                    .hint("the name of an action begins with a lower-case letter")
                    .suggest(name.span.text(), self.globals.sets.keys().map(|&word| self.labels.spelling(word)))),
            },
            Set::Listed(patterns) => {
                let mut members = Vec::new();
                for pattern in patterns {
                    members.extend(self.expand(pattern, bindings)?.iter().map(|&(label, _)| label));
                    within_limit(members.len(), &pattern.span)?;
                }
                let mut seen = FxHashSet::default();
                members.retain(|&label| seen.insert(label));
                Ok(members.into())
            }
            Set::Difference(sets) => {
                let mut members = self.set(&sets[0], bindings)?.to_vec();
                for other in &sets[1..] {
                    let removed: FxHashSet<_> = self.set(other, bindings)?.iter().copied().collect();
                    self.work += members.len() + removed.len();
                    members.retain(|label| !removed.contains(label));
                }
                Ok(members.into())
            }
        }
    }

    /// The actions that a pattern stands for.
    pub fn actions(&mut self, pattern: &Pattern, bindings: &Bindings) -> Result<Vec<Label>, Diagnostic> {
        Ok(self.expand(pattern, bindings)?.iter().map(|&(label, _)| label).collect_vec())
    }

    pub fn expand(&mut self, pattern: &Pattern, bindings: &Bindings) -> Result<Expansion, Diagnostic> {
        self.expand_from(Label::EMPTY, &pattern.pieces, &pattern.span, bindings)
    }

    /// A name with each combination of indices.
    pub fn family(
        &mut self,
        name: Word,
        indices: &[Piece],
        span: &Span,
        bindings: &Bindings,
    ) -> Result<Expansion, Diagnostic> {
        let root = self.labels.of_word(name);
        self.expand_from(root, indices, span, bindings)
    }

    pub fn expand_from(
        &mut self,
        root: Label,
        pieces: &[Piece],
        span: &Span,
        bindings: &Bindings,
    ) -> Result<Expansion, Diagnostic> {
        let mut found: Expansion = smallvec![(root, Bindings::from_slice(bindings))];
        for piece in pieces {
            self.spend(found.len(), span)?;
            match piece {
                Piece::Word(word) => {
                    found.iter_mut().for_each(|(label, _)| *label = self.labels.child(*label, Segment::Word(*word)));
                }
                Piece::Index(None, Domain::Value(expr)) if !self.names_many(expr) => {
                    for (label, bindings) in &mut found {
                        let value = self.value(expr, bindings)?;
                        *label = self.labels.extend(*label, value);
                    }
                }
                _ => {
                    let (mut longer, count) = (Expansion::new(), found.len());
                    for (position, (label, bindings)) in found.iter().enumerate() {
                        let values = self.choices(piece, bindings)?;
                        // The first of many is a fair sample, and refusing on it saves the wait.
                        within_limit(longer.len() + values.len() * if position == 0 { count } else { 1 }, span)?;
                        for value in values {
                            self.spend(1 + bindings.len(), span)?;
                            let mut bindings = Bindings::from_slice(bindings);
                            if let Piece::Index(Some(variable), _) | Piece::Binding(variable, _) = piece {
                                bindings.push((*variable, value));
                            }
                            longer.push((self.labels.extend(*label, value), bindings));
                        }
                    }
                    found = longer;
                }
            }
        }
        Ok(found)
    }

    /// Whether it is the name of a range or a set.
    pub fn names_many(&self, expr: &Expr) -> bool {
        matches!(expr.form, Form::Name(word) if self.is_set(word) || self.globals.ranges.contains_key(&word))
    }

    /// The values that one piece of a label takes.
    fn choices(
        &mut self,
        piece: &Piece,
        bindings: &Bindings,
    ) -> Result<impl ExactSizeIterator<Item = Value> + use<>, Diagnostic> {
        let numbers = |low: i32, high: i32, span: &Span| {
            let count = usize::try_from(i64::from(high) - i64::from(low) + 1).unwrap_or(0);
            within_limit(count, span)?;
            Ok(Either::Left((0..count).map(move |offset| Value::Number(low + offset as i32))))
        };
        let members = match piece {
            Piece::Word(word) => [self.labels.of_word(*word)].into(),
            Piece::Literal(label) => [*label].into(),
            Piece::Set(set) | Piece::Index(_, Domain::Set(set)) => self.set(set, bindings)?,
            Piece::Index(_, Domain::Range(low, high)) => {
                let ends = (self.number(low, bindings)?, self.number(high, bindings)?);
                return numbers(ends.0, ends.1, &low.span.to(&high.span));
            }
            Piece::Index(_, Domain::Value(expr)) => match expr.form {
                Form::Name(word) if self.is_set(word) => self.globals.sets[&word].clone(),
                Form::Name(word) if let Some((low, high)) = self.range(word, &expr.span)? => {
                    return numbers(low, high, &expr.span);
                }
                _ => return Ok(Either::Right(vec![self.value(expr, bindings)?].into_iter())),
            },
            Piece::Binding(_, expr) => {
                return Ok(Either::Right(vec![self.exactly(|scope| scope.value(expr, bindings))?].into_iter()));
            }
            Piece::Call(name, _) => return Err(name.span.error("arguments make no sense here")),
        };
        Ok(Either::Right(members.iter().map(|&label| self.labels.value(label)).collect_vec().into_iter()))
    }
}

fn within_limit(count: usize, span: &Span) -> Result<(), Diagnostic> {
    if count > EXPANSION {
        let error = span.error(format!("this stands for {count} values, and the limit is {EXPANSION}"));
        return Err(error.hint("use a smaller range; a `counter` or `copies` costs the same at any size"));
    }
    Ok(())
}

/// The error for a second declaration of a name.
pub fn defined_twice(name: &Name) -> Diagnostic {
    name.span.error(format!("`{}` is defined twice", name.span.text()))
}
