//! Says in plain words what a property forbids or asks.

use itertools::Itertools;

use super::syntax::tree::{
    FromTo, IntervalEnd, IntervalSpec, Matches, PatternScope, ProgressSets, Property, PropertyExpr, PropertyKind,
    SpecPattern,
};
use crate::front::source::Span;
use crate::front::syntax::tree::Pattern;
use crate::model::{Fairness, Query};

/// The text as written, on one line.
pub fn words(span: &Span) -> String {
    span.text().split_whitespace().join(" ")
}

fn label(pattern: &Pattern) -> String {
    format!("`{}`", words(&pattern.span))
}

fn text(expr: &PropertyExpr) -> String {
    format!("`{}`", words(&expr.span))
}

pub fn describe(property: &Property, fair_choice: bool) -> String {
    let sentence = match &property.kind {
        PropertyKind::DeadlockFree => "No run may get stuck, other than at proper termination or ERROR.".into(),
        PropertyKind::ErrorFree => "No run may reach ERROR, so no FSP property may be violated.".into(),
        PropertyKind::Global(kind) => super::global::describe(*kind).into(),
        PropertyKind::Always(None, condition) => {
            format!("No run may reach a point where {} is false.", text(condition))
        }
        PropertyKind::Always(Some(FromTo { from, to }), condition) => format!(
            "{} may not be false after any {} and before the next {}. Counts start at 0 after that {1}.",
            text(condition),
            label(from),
            label(to)
        ),
        PropertyKind::Possibly(condition) => format!("Some run must reach a point where {} is true.", text(condition)),
        PropertyKind::Finally(condition) => {
            format!("No run may terminate or deadlock where {} is false.", text(condition))
        }
        PropertyKind::Never(intervals) => format!("No run may {}.", intervals.iter().map(interval).join(", then ")),
        PropertyKind::InfinitelyOften(events) => {
            format!("No run may end, or go on for ever after a last {}.", label(events))
        }
        PropertyKind::Pattern(pattern, within) => spec_pattern(pattern, within),
        PropertyKind::Matches(Matches { always: false, over, .. }) => {
            format!("No run, seen through {} alone, may begin with a word of the expression.", label(over))
        }
        PropertyKind::Matches(Matches { always: true, over, .. }) => format!(
            "No run, seen through {} alone, may leave the beginnings of the expression's words, or end before a word does.",
            label(over)
        ),
        PropertyKind::Bound { least, sum, from_to } => {
            let place = match from_to {
                None => "at any point of any run".into(),
                Some(FromTo { from, to }) if *least => {
                    format!("from any {} to the point where the next {} happens", label(from), label(to))
                }
                Some(FromTo { from, to }) => format!("after any {} and before the next {}", label(from), label(to)),
            };
            format!("The {} value of {} {place}.", if *least { "least" } else { "greatest" }, text(sum))
        }
        PropertyKind::Ltl(formula) => {
            format!("No run may make {} false. A run that ends stays in its last state.", text(formula))
        }
        PropertyKind::Assert(formula) => assertion(formula, fair_choice),
        PropertyKind::Ctl(formula) => format!("The initial state must satisfy {}.", text(formula)),
        PropertyKind::Progress(Some(sets)) => progress(sets),
        PropertyKind::Progress(None) => {
            "No run may reach a point after which some action can never happen again.".into()
        }
    };
    let among = property.fair_events.as_ref().map_or(String::new(), |events| format!(" of {}", label(events)));
    let fairness = match property.fairness.unwrap_or_default() {
        Fairness::None => String::new(),
        Fairness::Weak => format!(" A run that neglects an event{among} that stays enabled for good does not count."),
        Fairness::Strong => {
            format!(" A run that neglects an event{among} that is enabled again and again does not count.")
        }
    };
    let each = property.each.as_ref().map_or(String::new(), |each| {
        format!(" The events and states of `{}` are those of any one copy.", each.process.span.text())
    });
    sentence + &each + &fairness
}

/// A contest formula is too long to quote.
pub fn contest_meaning(query: &Query) -> &'static str {
    match query {
        Query::Never(_) => "No run may reach a marking where the formula's condition is false.",
        Query::Possibly(_) => "Some run must reach a marking where the formula's condition is true.",
        Query::Bound(_) => "The most tokens that the formula's places ever hold together.",
        Query::Ltl(_) => "No run may make the formula false. A run that ends stays in its last marking.",
        Query::Ctl(_) | Query::Progress(_) | Query::Global(_) => "The initial marking must satisfy the formula.",
    }
}

fn assertion(formula: &PropertyExpr, fair_choice: bool) -> String {
    let fairness =
        if fair_choice { " A choice that is met again and again is taken to be made in every way." } else { "" };
    format!("No run may make {} false, judged from just after its first step.{fairness}", text(formula))
}

pub fn progress(sets: &ProgressSets) -> String {
    let trigger =
        sets.trigger.as_ref().map_or(String::new(), |trigger| format!(" while {} always can", label(trigger)));
    format!("No run may reach a point after which {} can never happen again{trigger}.", label(&sets.actions))
}

fn interval(interval: &IntervalSpec) -> String {
    let (main, meanwhile, when) = match &interval.end {
        IntervalEnd::Event(last) => (format!("come to {}", label(last)), " on the way", "at that point"),
        IntervalEnd::End => ("end".into(), " on the way", "at that point"),
        IntervalEnd::Forever(None) => ("go on for ever".into(), "", "from some point on"),
        IntervalEnd::Forever(Some(recurring)) => {
            (format!("do {} for ever", label(recurring)), "", "from some point on")
        }
    };
    let without = interval.without.as_ref().map(|without| format!(" with no {}{meanwhile}", label(without)));
    let condition = interval.condition.as_ref().map(|condition| format!(" so that {} is true {when}", text(condition)));
    [Some(main), without, condition].into_iter().flatten().collect()
}

fn spec_pattern(spec_pattern: &SpecPattern, within: &PatternScope) -> String {
    let fault = match spec_pattern {
        SpecPattern::Absence(events) => format!("have {}", label(events)),
        SpecPattern::Existence(events) => format!("lack {}", label(events)),
        SpecPattern::AtMost(events, most) => format!("have {} more than {} times", label(events), words(&most.span)),
        SpecPattern::Precedence(first, second) => format!("have {} with no earlier {}", label(second), label(first)),
        SpecPattern::Response(request, reply) => format!("have {} with no later {}", label(request), label(reply)),
        SpecPattern::Alternation(first, second) => {
            format!("have {} and {} other than by turns, {0} first", label(first), label(second))
        }
    };
    let start = match &within.opener {
        Some(opener) if within.closer.is_none() => {
            return format!("No run may, after its first {}, {fault}.", label(opener));
        }
        Some(opener) => format!("any {}", label(opener)),
        None => "its start".into(),
    };
    match &within.closer {
        None => format!("No run may {fault}."),
        Some(closer) if within.closed => {
            format!("No run may, between {start} and the next {} (if one comes), {fault}.", label(closer))
        }
        Some(closer) => format!("No run may, from {start} until the next {} (or for good), {fault}.", label(closer)),
    }
}
