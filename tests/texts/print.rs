//! Spells a syntax tree as a user would.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::syntax::*;

/// `x.e.1` as `x.e[1]`.
pub fn label(label: &str) -> String {
    let segments = label.split('.').map(|segment| match segment.parse::<i64>() {
        Ok(number) => format!("[{number}]"),
        Err(_) => format!(".{segment}"),
    });
    segments.collect::<String>().trim_start_matches('.').into()
}

fn set(members: &[impl AsRef<str>]) -> String {
    format!("{{{}}}", members.iter().map(|member| label(member.as_ref())).join(", "))
}

pub fn labels(members: &[impl AsRef<str>]) -> String {
    if let [only] = members { label(only.as_ref()) } else { set(members) }
}

/// The value between two texts, or nothing.
fn optional(before: &str, value: Option<impl Display>, after: &str) -> String {
    value.map_or(String::new(), |value| format!("{before}{value}{after}"))
}

fn clause(word: &str, members: &[Label]) -> String {
    if members.is_empty() { String::new() } else { format!("{word}{}", labels(members)) }
}

fn relabelling(pairs: &Relabelling) -> String {
    format!("/{{{}}}", pairs.iter().map(|(new, old)| format!("{}/{}", label(new), label(old))).join(", "))
}

pub fn sum(terms: &Sum) -> String {
    let terms = terms.iter().map(|(coefficient, term)| {
        let sign = if *coefficient < 0 { '-' } else { '+' };
        let factor = optional("", Some(coefficient.abs()).filter(|&factor| factor != 1), "*");
        format!("{sign} {factor}{term}")
    });
    terms.format(" ").to_string().trim_start_matches("+ ").into()
}

fn stretch((from, to): &Stretch) -> String {
    format!("from {} to {}", labels(from), labels(to))
}

impl Display for Text {
    fn fmt(&self, out: &mut Formatter) -> Result {
        fn lines(items: &[impl Display]) -> String {
            items.iter().map(|item| format!("{item}\n")).collect()
        }
        for (name, value) in &self.defines {
            writeln!(out, "// -D {name}={value}")?;
        }
        if let Some(Parameters { names, assumption }) = &self.parameters {
            writeln!(out, "param {}{}", names.join(", "), optional(" assume ", assumption.as_ref(), ""))?;
        }
        write!(out, "{}{}{}", lines(&self.variables), lines(&self.processes), lines(&self.counters))?;
        write!(out, "{}{}", lines(&self.channels), lines(&self.composites))?;
        if !self.idle.is_empty() {
            writeln!(out, "idle {}", self.idle.iter().map(|state| label(state)).join(", "))?;
        }
        write!(out, "{}{}{}", lines(&self.fluents), lines(&self.durations), lines(&self.checks))
    }
}

impl Display for Size {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self(None, number) => write!(out, "{number}"),
            Self(Some(parameter), 0) => write!(out, "{parameter}"),
            Self(Some(parameter), number) => write!(out, "{parameter} + {number}"),
        }
    }
}

impl Display for Variable {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let index = if self.is_array { "[i:0..1]" } else { "" };
        write!(out, "var {}{index} : 0..{}{}", self.name, self.last, optional(" = ", self.initial.as_ref(), ""))
    }
}

impl Display for Channel {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let size = self.size.map_or("any".into(), |size| size.to_string());
        let order = if self.is_unordered { " unordered" } else { "" };
        write!(
            out,
            "channel {} size {size}{order} put {} get {}{}",
            self.name,
            self.put,
            self.get,
            optional(" lose ", self.lose, "")
        )
    }
}

impl Display for Regex {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Empty => unreachable!("only a derivative is empty"),
            Self::Any => write!(out, "any"),
            Self::Event(members) => write!(out, "{}", labels(members)),
            Self::Then(first, second) => write!(out, "({first} {second})"),
            Self::Or(left, right) => write!(out, "({left} | {right})"),
            Self::Repeat(inner, sign) => write!(out, "({inner}){sign}"),
        }
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Index(name) => write!(out, "{name}"),
            Self::Variable(name, index) => write!(out, "{name}{}", optional("[", index.as_ref(), "]")),
            Self::Compare(comparison) => comparison.fmt(out),
            Self::Not(inner) => write!(out, "!{inner}"),
            Self::Binary(left, operator, right) => write!(out, "({left} {operator} {right})"),
        }
    }
}

impl Display for Segment {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Word(word) => write!(out, ".{word}"),
            Self::Set(words) => write!(out, ".{}", set(words)),
            Self::Value(value) => write!(out, "[{value}]"),
            Self::Binding(name, value) => write!(out, "[{name} = {value}]"),
            Self::Range(name, last) => write!(out, "[{name}:0..{last}]"),
        }
    }
}

impl Display for Branch {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let action = self.action.iter().join("");
        match (&self.guard, &self.test) {
            _ if self.is_reaction => write!(out, "on ")?,
            (Some(guard), Some(test)) => write!(out, "when ({guard} && {test}) ")?,
            (Some(only), None) | (None, Some(only)) => write!(out, "when ({only}) ")?,
            (None, None) => {}
        }
        write!(out, "{}", action.trim_start_matches('.'))?;
        if !self.updates.is_empty() {
            write!(
                out,
                " do {{{}}}",
                self.updates.iter().map(|(variable, value)| format!("{variable} = {value}")).join(", ")
            )?;
        }
        write!(out, " -> ")?;
        let is_bare = |branch: &Branch| branch.guard.is_none() && branch.test.is_none() && !branch.is_reaction;
        match &self.next {
            Body::Choice(branches) if branches.len() == 1 && is_bare(&branches[0]) => branches[0].fmt(out),
            next => next.fmt(out),
        }
    }
}

impl Display for Body {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Stop => write!(out, "STOP"),
            Self::End => write!(out, "END"),
            Self::Error => write!(out, "ERROR"),
            Self::Local(name, index) => write!(out, "{name}{}", optional("[", index.as_ref(), "]")),
            Self::Choice(branches) => write!(out, "({})", branches.iter().join(" | ")),
            Self::If(test, yes, no) => write!(out, "if {test} then {yes}{}", optional(" else ", no.as_ref(), "")),
            Self::Sequence(first, last) => write!(out, "{}; {last}", first.join("; ")),
        }
    }
}

impl Display for Modifier {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}", format!("{self:?}").to_lowercase())
    }
}

impl Display for Hiding {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::These(members) => write!(out, "\\ {}", set(members)),
            Self::AllBut(members) => write!(out, "@ {}", set(members)),
        }
    }
}

impl Display for Process {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let (modifier, parameter) = (optional("", self.modifier, " "), optional("(K=", self.parameter, ")"));
        write!(out, "{modifier}{}{parameter} = {}", self.name, self.body)?;
        for Local { name, last, body } in &self.locals {
            write!(out, ",\n  {name}{} = {body}", optional("[i:0..", *last, "]"))?;
        }
        if !self.extension.is_empty() {
            write!(out, " + {}", set(&self.extension))?;
        }
        if !self.relabelling.is_empty() {
            write!(out, " {}", relabelling(&self.relabelling))?;
        }
        write!(out, "{}.", optional(" ", self.hiding.as_ref(), ""))
    }
}

impl Display for Counter {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "counter {} = {}{}", self.name, self.initial, optional(" max ", self.max, ""))?;
        for (change, run) in &self.clauses.iter().chunk_by(|(change, _)| *change) {
            let (word, weight) = match change {
                Change::Up(weight) => ("up", weight),
                Change::Down(weight) => ("down", weight),
                Change::Zero => ("zero", 1),
                Change::Reset => ("reset", 1),
            };
            let members = labels(&run.map(|(_, label)| label).collect_vec());
            write!(out, " {word} {members}{}", optional(" by ", Some(weight).filter(|&weight| weight != 1), ""))?;
        }
        Ok(())
    }
}

impl Part {
    fn operand(&self) -> String {
        match self {
            Self::Process(..) | Self::Composite(_) | Self::Counter(_) | Self::Parallel(_) => self.to_string(),
            _ => format!("({self})"),
        }
    }
}

impl Display for Part {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Process(name, argument) => write!(out, "{name}{}", optional("(", argument.as_ref(), ")")),
            Self::Composite(name) | Self::Counter(name) | Self::Channel(name) => write!(out, "{name}"),
            Self::Parallel(parts) => write!(out, "({})", parts.iter().join(" || ")),
            Self::Labelled(prefixes, part) => write!(out, "{}:{}", labels(prefixes), part.operand()),
            Self::Shared(prefixes, part) => write!(out, "{}::{}", set(prefixes), part.operand()),
            Self::Relabelled(part, pairs) => write!(out, "{}{}", part.operand(), relabelling(pairs)),
            Self::Forall(part) => write!(out, "forall [n:0..1] {}", part.operand()),
            Self::Copies(Some(number), part) => write!(out, "copies({number}) {}", part.operand()),
            Self::Copies(None, part) => write!(out, "copies(any) {}", part.operand()),
        }
    }
}

impl Display for Composite {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}||{} = ({})", optional("", self.modifier, " "), self.name, self.parts.iter().join(" || "))?;
        match &self.priority {
            Some(Priority::High(members)) => write!(out, " << {}", set(members))?,
            Some(Priority::Low(members)) => write!(out, " >> {}", set(members))?,
            None => {}
        }
        write!(out, "{}.", optional(" ", self.hiding.as_ref(), ""))
    }
}

impl Display for Fluent {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let Self { name, on, off, initially } = self;
        write!(out, "fluent {name} = <{}, {}> initially {}", label(on), label(off), u8::from(*initially))
    }
}

impl Display for Duration {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "duration {} = {}..{}", label(&self.label), self.low, self.high)
    }
}

impl Display for Term {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Count(members) => write!(out, "count({})", labels(members)),
            Self::Time => write!(out, "time"),
            Self::At(name) => write!(out, "at({}{})", optional("", name.owner, "."), label(&name.state)),
            Self::Value(name) => write!(out, "{}", label(name)),
            Self::Tokens(name) => write!(out, "tokens({name})"),
        }
    }
}

impl Display for Comparison {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "({} {} {})", sum(&self.sum), self.relation, self.constant)
    }
}

impl Display for Formula {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Compare(comparison) => comparison.fmt(out),
            Self::Enabled(members) => write!(out, "enabled({})", labels(members)),
            Self::Fluent(name) | Self::Ending(name) => write!(out, "{name}"),
            Self::Happened(members) => write!(out, "{}", labels(members)),
            Self::Unary(operator, inner) => write!(out, "{operator} {inner}"),
            Self::Binary(left, operator @ ("AU" | "EU"), right) => write!(out, "{}[{left} U {right}]", &operator[..1]),
            Self::Binary(left, operator, right) => write!(out, "({left} {operator} {right})"),
        }
    }
}

impl Display for Interval {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let condition = optional(" where ", self.condition.as_ref(), "");
        write!(out, "{}{}{condition}", clause(" ", &self.labels), clause(" without ", &self.without))
    }
}

impl Display for Fairness {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::None | Self::Choice => Ok(()),
            Self::Weak(chosen) => write!(out, " assuming weak fairness{}", clause(" of ", chosen)),
            Self::Strong(chosen) => write!(out, " assuming strong fairness{}", clause(" of ", chosen)),
        }
    }
}

impl Display for Pattern {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Never(a) => write!(out, "never {}", labels(a)),
            Self::Eventually(a) => write!(out, "eventually {}", labels(a)),
            Self::AtMost(a, times) => write!(out, "{} at most {times} times", labels(a)),
            Self::Precedes(a, b) => write!(out, "{} precedes {}", labels(a), labels(b)),
            Self::LeadsTo(a, b) => write!(out, "{} leads to {}", labels(a), labels(b)),
            Self::Alternates(a, b) => write!(out, "{} alternates with {}", labels(a), labels(b)),
        }
    }
}

impl Display for Scope {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Global => Ok(()),
            Self::Before(r) => write!(out, " before {}", labels(r)),
            Self::Until(r) => write!(out, " until {}", labels(r)),
            Self::After(q) => write!(out, " after {}", labels(q)),
            Self::Between(q, r) => write!(out, " between {} and {}", labels(q), labels(r)),
            Self::AfterUntil(q, r) => write!(out, " after {} until {}", labels(q), labels(r)),
        }
    }
}

impl Display for Property {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let within = |range: &Option<Stretch>| optional(" ", range.as_ref().map(stretch), "");
        match self {
            Self::DeadlockFree => write!(out, "deadlock_free"),
            Self::ErrorFree => write!(out, "error_free"),
            Self::Always(spelling, condition) => write!(out, "{spelling} {condition}"),
            Self::Possibly(condition) => write!(out, "possibly {condition}"),
            Self::Reachable(condition) => write!(out, "ctl EF {condition}"),
            Self::Finally(condition) => write!(out, "finally {condition}"),
            Self::During(range, condition) => write!(out, "{} always {condition}", stretch(range)),
            Self::Never(intervals, tail) => {
                let tail = tail.iter().map(|tail| match tail {
                    Tail::End(interval) => format!(" end{interval}"),
                    Tail::Forever(interval, fairness) => format!(" forever{interval}{fairness}"),
                });
                write!(out, "never{}", intervals.iter().map(Interval::to_string).chain(tail).join(" then"))
            }
            Self::Pattern(pattern, scope, fairness) => write!(out, "{pattern}{scope}{fairness}"),
            Self::InfinitelyOften(a, fairness) => write!(out, "infinitely often {}{fairness}", labels(a)),
            Self::ProgressOfAll => write!(out, "progress"),
            Self::Progress(given, actions) => {
                write!(out, "{}{}", optional("if ", given.as_deref().map(set), " then "), set(actions))
            }
            Self::Ltl(formula, fairness) => write!(out, "ltl {formula}{fairness}"),
            Self::Assert(formula) => write!(out, "{formula}"),
            Self::Ctl(formula) => write!(out, "ctl {formula}"),
            Self::Each(process, property) => write!(out, "each {process}: {property}"),
            Self::NeverMatches(regex, over) => write!(out, "never matches {regex} over {}", labels(over)),
            Self::AlwaysMatches(regex, over) => write!(out, "always matches {regex} over {}", labels(over)),
            Self::QuasiLive => write!(out, "quasi_live"),
            Self::Live => write!(out, "live"),
            Self::Max(terms, range) => write!(out, "max {}{}", sum(terms), within(range)),
            Self::Min(terms, range) => write!(out, "min {}{}", sum(terms), within(range)),
        }
    }
}

impl Display for Check {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let keyword = match (&self.declaration, &self.property) {
            (Declaration::Family(whole), _) => return write!(out, "{whole}"),
            (Declaration::Lemma, _) => "lemma",
            (_, Property::Progress(..)) => "progress",
            (_, Property::Assert(_)) => "assert",
            (_, Property::Max(..) | Property::Min(..)) => "bound",
            _ => "check",
        };
        write!(out, "{keyword} {} = {}", self.name, self.property)
    }
}
