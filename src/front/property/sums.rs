//! Lowers arithmetic to linear sums, exactly: nothing here wraps.

use rustc_hash::FxHashMap;

use super::environment::{Bindings, Lowered};
use super::lowering::{Lowering, Matching, lone_word};
use super::syntax::tree::{EventDuration, ExprKind, PropertyExpr, Quantifier};
use crate::front::source::{Diagnostic, Span};
use crate::front::syntax::labels::{Value, Word};
use crate::front::syntax::tree::{Binary, Expr, Form, Pattern, Piece};
use crate::model::{Condition, EventId, Linear};

/// What `Linear` promises engines.
const LARGEST_WEIGHT: i64 = i32::MAX as i64;
const LARGEST_CONSTANT: i64 = 1 << 61;

/// A linear sum, in which `time` is still one term.
#[derive(Default)]
struct TimedSum {
    linear: Linear,
    time: i64,
}

fn too_large(span: &Span) -> Diagnostic {
    span.error("this number is too large").hint("a coefficient must be within 2^31, and a constant within 2^61")
}

fn within(value: Option<i64>, limit: i64, span: &Span) -> Lowered<i64> {
    value.filter(|value| (-limit..=limit).contains(value)).ok_or_else(|| too_large(span))
}

impl TimedSum {
    fn constant(constant: i64) -> Self {
        Self { linear: Linear { constant, ..Linear::default() }, time: 0 }
    }

    fn as_constant(&self) -> Option<i64> {
        (self.linear.counts.is_empty() && self.linear.tokens.is_empty() && self.time == 0)
            .then_some(self.linear.constant)
    }

    fn add(&mut self, other: &Self, factor: i64, span: &Span) -> Lowered<()> {
        let scaled = |weight: i64| within(weight.checked_mul(factor), LARGEST_WEIGHT, span);
        for &(event, weight) in &other.linear.counts {
            self.linear.counts.push((event, scaled(weight)?));
        }
        for &(place, weight) in &other.linear.tokens {
            self.linear.tokens.push((place, scaled(weight)?));
        }
        self.time = within(self.time.checked_add(scaled(other.time)?), LARGEST_WEIGHT, span)?;
        let constant =
            other.linear.constant.checked_mul(factor).and_then(|added| added.checked_add(self.linear.constant));
        self.linear.constant = within(constant, LARGEST_CONSTANT, span)?;
        Ok(())
    }

    fn times(&self, factor: i64, span: &Span) -> Lowered<Self> {
        let mut product = Self::default();
        product.add(self, factor, span).map(|()| product)
    }

    fn finished(self, span: &Span) -> Lowered<Linear> {
        if self.time != 0 {
            return Err(span.error("`time` can be used only in a bound").hint("write `max time from a to b`"));
        }
        within(Some(self.linear.constant), LARGEST_CONSTANT, span)?;
        // Merging adds weights of 31 bits, and far fewer than 2^32 of them fit in memory.
        let linear = self.linear.normalised();
        let mut weights = linear.counts.iter().map(|term| term.1).chain(linear.tokens.iter().map(|term| term.1));
        if weights.any(|weight| weight.abs() > LARGEST_WEIGHT) { Err(too_large(span)) } else { Ok(linear) }
    }
}

impl Lowering<'_, '_> {
    pub fn compare(
        &mut self,
        left: &PropertyExpr,
        operator: Binary,
        right: &PropertyExpr,
        bindings: &Bindings,
    ) -> Lowered<Condition> {
        if let Binary::Equal | Binary::Unequal = operator
            && let (Some(a), Some(b)) = (self.plain_value(left, bindings)?, self.plain_value(right, bindings)?)
        {
            return Ok(Condition::constant((a == b) == (operator == Binary::Equal)));
        }
        let span = left.span.to(&right.span);
        self.by_cases(&span, &|this| {
            let mut difference = this.sum(left, bindings)?;
            difference.add(&this.sum(right, bindings)?, -1, &span)?;
            Ok(compared(difference.finished(&span)?, operator))
        })
    }

    /// A number used as a condition.
    pub fn non_zero(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<Condition> {
        self.by_cases(&expr.span, &|this| {
            Ok(compared(this.sum(expr, bindings)?.finished(&expr.span)?, Binary::Unequal))
        })
    }

    /// The sum to maximise. Each event takes the end of its duration that makes it greatest.
    pub fn objective(&mut self, expr: &PropertyExpr, least: bool, bindings: &Bindings) -> Lowered<Linear> {
        let sign = if least { -1 } else { 1 };
        let mut sum = self.sum(expr, bindings)?.times(sign, &expr.span)?;
        let factor = std::mem::take(&mut sum.time);
        if factor != 0 {
            let linear = self.durations(factor > 0, &expr.span)?;
            self.watched.push(("time".into(), linear.clone(), false));
            sum.add(&TimedSum { linear, time: 0 }, factor, &expr.span)?;
        }
        sum.finished(&expr.span)
    }

    /// Where declarations overlap, the longest label decides, and then the later one.
    fn durations(&mut self, longest: bool, span: &Span) -> Lowered<Linear> {
        if self.symbols.durations.is_empty() {
            let warning = span.warning("no event has a duration, so `time` is always 0");
            self.env.warn(span, |_| warning.hint("declare some, as in `duration send = 1..3`"));
        }
        let mut chosen = FxHashMap::<EventId, (usize, i64)>::default();
        for EventDuration { events: pattern, low, high } in &self.symbols.durations {
            for (label, bindings) in self.env.expand(pattern, &Bindings::new())? {
                let ends = (self.env.number(low, &bindings)?, self.env.number(high, &bindings)?);
                if ends.0 < 0 || ends.0 > ends.1 {
                    return Err(low
                        .span
                        .to(&high.span)
                        .error("a duration is a number from 0 up, or a range from low to high"));
                }
                let exact = Pattern { pieces: vec![Piece::Literal(label)], span: pattern.span.clone() };
                let entry = (self.env.labels().prefixes(label).count(), if longest { ends.1 } else { ends.0 });
                for event in self.events(&exact, &bindings)?.iter() {
                    chosen
                        .entry(event)
                        .and_modify(|old| *old = if old.0 > entry.0 { *old } else { entry })
                        .or_insert(entry);
                }
            }
        }
        let counts = chosen.into_iter().map(|(event, (_, time))| (event, time)).collect();
        Ok(Linear { counts, ..Linear::default() }.normalised())
    }

    /// The value of a variable, a constant or a label, which need not be a number.
    fn plain_value(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<Option<Value>> {
        match &expr.kind {
            ExprKind::Name(pattern)
                if let Some(word) = lone_word(pattern)
                    && self.env.has_value(word, bindings) =>
            {
                self.env.value(&Expr { form: Form::Name(word), span: expr.span.clone() }, bindings).map(Some)
            }
            ExprKind::Value(value) => self.env.value(value, bindings).map(Some),
            _ => Ok(None),
        }
    }

    fn sum(&mut self, expr: &PropertyExpr, bindings: &Bindings) -> Lowered<TimedSum> {
        let span = &expr.span;
        self.env.spend(2, span)?;
        match self.plain_value(expr, bindings)? {
            Some(Value::Number(number)) => return Ok(TimedSum::constant(number.into())),
            Some(Value::Label(label)) => {
                let label = self.env.labels().text(label);
                return Err(span.error(format!("a number is needed here, but this is the label `{label}`")));
            }
            None => {}
        }
        let linear = match &expr.kind {
            ExprKind::Number(number) => return within(Some(*number), LARGEST_CONSTANT, span).map(TimedSum::constant),
            ExprKind::Minus(inner) => return self.sum(inner, bindings)?.times(-1, span),
            ExprKind::Quantified(Quantifier::Sum, indices, body) => {
                let mut total = TimedSum::default();
                for (_, bindings) in self.env.expand(indices, bindings)? {
                    total.add(&self.sum(body, &bindings)?, 1, span)?;
                }
                return Ok(total);
            }
            ExprKind::Chain(first, links) if links.iter().all(|&(operator, _)| is_arithmetic(operator)) => {
                let first = self.sum(first, bindings)?;
                return links
                    .iter()
                    .try_fold(first, |left, (operator, right)| self.arithmetic(left, *operator, right, bindings));
            }
            ExprKind::Count(patterns) => {
                self.names(span)?;
                let events = self.matched(patterns, Matching::Prefix, bindings)?;
                Linear { counts: events.iter().map(|event| (event, 1)).collect(), ..Linear::default() }
            }
            ExprKind::Tokens(patterns) => {
                let tokens = self.names(span)?.places(patterns, bindings, self.env, &mut self.counted)?;
                Linear { tokens, ..Linear::default() }
            }
            ExprKind::Name(pattern) if self.is_data(pattern, bindings) => self.data(pattern, bindings)?,
            ExprKind::Name(_) if span.text() == "time" => return Ok(TimedSum { time: 1, ..TimedSum::default() }),
            ExprKind::Name(pattern) => {
                return match self.fluent_sum(pattern, bindings)? {
                    Some(linear) => Ok(TimedSum { linear, time: 0 }),
                    None => Err(self.no_number(expr, lone_word(pattern), bindings)),
                };
            }
            _ => {
                let truth = self.formula::<Condition>(expr, bindings)?.as_constant();
                return truth
                    .map(|truth| TimedSum::constant(truth.into()))
                    .ok_or_else(|| span.error("a number is needed here, not a condition"));
            }
        };
        if self.cases.is_whole() {
            self.watch(span, bindings, &linear);
        }
        Ok(TimedSum { linear, time: 0 })
    }

    fn no_number(&self, expr: &PropertyExpr, word: Option<Word>, bindings: &Bindings) -> Diagnostic {
        let text = expr.span.text();
        let error = expr.span.error(format!("`{text}` is not a number"));
        let error = error.hint(match text.starts_with(char::is_uppercase) {
            _ if self.env.is_net() => {
                format!("write `tokens({text})` for a place or `count({text})` for a transition")
            }
            true => {
                format!("write `at({text})` for a local state or `tokens({text})` for a counter, or declare a constant")
            }
            false => format!("write `count({text})` for the number of such events"),
        });
        let known = self.env.constants().chain(bindings.iter().map(|(word, _)| word));
        if word.is_some() { error.suggest(text, known.map(|&word| self.env.labels().spelling(word))) } else { error }
    }

    fn arithmetic(
        &mut self,
        mut left: TimedSum,
        operator: Binary,
        right: &PropertyExpr,
        bindings: &Bindings,
    ) -> Lowered<TimedSum> {
        let (span, right) = (&right.span, self.sum(right, bindings)?);
        let constant = |value| within(value, LARGEST_CONSTANT, span).map(TimedSum::constant);
        match (operator, left.as_constant(), right.as_constant()) {
            (Binary::Add, ..) => left.add(&right, 1, span).map(|()| left),
            (Binary::Subtract, ..) => left.add(&right, -1, span).map(|()| left),
            (Binary::Multiply, _, Some(factor)) => left.times(factor, span),
            (Binary::Multiply, Some(factor), _) => right.times(factor, span),
            (Binary::Divide | Binary::Remainder, _, Some(0)) => Err(span.error("division by zero")),
            (Binary::Divide, Some(a), Some(b)) => constant(a.checked_div(b)),
            (Binary::Remainder, Some(a), Some(b)) => constant(a.checked_rem(b)),
            (Binary::BitAnd, Some(a), Some(b)) => constant(Some(a & b)),
            (Binary::BitOr, Some(a), Some(b)) => constant(Some(a | b)),
            (Binary::BitXor, Some(a), Some(b)) => constant(Some(a ^ b)),
            (Binary::ShiftLeft, _, Some(bits @ 0..=61)) => left.times(1 << bits, span),
            (Binary::ShiftRight, Some(a), Some(bits @ 0..=61)) => constant(Some(a >> bits)),
            (Binary::ShiftLeft | Binary::ShiftRight, Some(_), Some(_)) => Err(span.error("a shift is by 0 to 61 bits")),
            _ => {
                self.cases.is_wanted = true;
                Err(span
                    .error("this is not linear")
                    .hint("counts and parameters can be added, subtracted and multiplied by constants"))
            }
        }
    }
}

fn is_arithmetic(operator: Binary) -> bool {
    use Binary::*;
    matches!(
        operator,
        Add | Subtract | Multiply | Divide | Remainder | BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight
    )
}

/// How a sum compares with zero.
fn compared(sum: Linear, operator: Binary) -> Condition {
    // Counts and tokens are never negative, which often settles one side of an equation.
    let at_least = |sum: Linear, least: i64| {
        let mut weights = sum.counts.iter().map(|term| term.1).chain(sum.tokens.iter().map(|term| term.1));
        let surely = matches!(operator, Binary::Equal | Binary::Unequal)
            && sum.constant >= least
            && weights.all(|weight| weight > 0);
        if surely { Condition::TRUE } else { Condition::at_least(sum, least) }
    };
    let equal = || Condition::all([at_least(sum.clone(), 0), at_least(sum.negated(), 0)]);
    match operator {
        Binary::Equal => equal(),
        Binary::Unequal => !equal(),
        Binary::Less => at_least(sum.negated(), 1),
        Binary::AtMost => at_least(sum.negated(), 0),
        Binary::Greater => at_least(sum, 1),
        _ => at_least(sum, 0),
    }
}
