//! Builds properties, bounds and the declarations that serve them.

use super::formulas::Dialect;
use super::tree::{
    Each, EventDuration, Fluent, FromTo, GlobalKind, IntervalEnd, IntervalSpec, Matches, NamedProperty, PatternScope,
    ProgressSets, Property, PropertyKind, Regular, SpecPattern, Statement, StatementKind,
};
use crate::front::syntax::tree::Pattern;
use crate::front::syntax::{Builder, Built, Node, Rule};
use crate::model::Fairness;

impl Builder<'_> {
    /// `None` for a declaration that is not the property language's.
    pub fn statement(&mut self, node: &Node) -> Built<Option<Statement>> {
        let kind = match node.rule {
            Rule::check => StatementKind::Check(Box::new(self.named_property(node)?)),
            Rule::assertion => {
                let (heading, formula) = (self.heading(node)?, self.formula(node.get(Rule::formula), Dialect::Assert)?);
                if node.has(Rule::k_assert) {
                    StatementKind::Assertion(heading, formula)
                } else {
                    StatementKind::Constraint(heading.name, formula)
                }
            }
            Rule::progress => {
                let name = self.name(node.get(Rule::upper));
                StatementKind::Progress(name, self.indices(node)?, self.progress_sets(node.get(Rule::goal))?)
            }
            Rule::fluent => StatementKind::Fluent(Fluent {
                name: self.name(node.get(Rule::upper)),
                indices: self.indices(node)?,
                on: self.label(node, 0)?,
                off: self.label(node, 1)?,
                initially: self.optional(node, Rule::expression, Self::expression)?,
            }),
            Rule::duration => {
                let (events, ends) = (self.label(node, 0)?, self.each(node, Rule::expression, Self::expression)?);
                StatementKind::Duration(EventDuration {
                    events,
                    low: ends[0].clone(),
                    high: ends[ends.len() - 1].clone(),
                })
            }
            _ => return Ok(None),
        };
        Ok(Some(Statement { kind, span: self.span(node) }))
    }

    fn named_property(&mut self, node: &Node) -> Built<NamedProperty> {
        let (is_lemma, property) = (node.has(Rule::k_lemma), self.property(&node.children[node.children.len() - 1])?);
        if is_lemma && (!matches!(property.kind, PropertyKind::Always(None, _)) || property.each.is_some()) {
            return Err(property
                .span
                .error("a lemma is an invariant")
                .hint("write `always` and a condition, or make it a `check`"));
        }
        Ok(NamedProperty { name: self.unquoted(&node.children[1]), indices: self.indices(node)?, is_lemma, property })
    }

    pub fn property(&mut self, node: &Node) -> Built<Property> {
        let each = self.optional(node, Rule::each, |this, each| {
            Ok(Each {
                prefix: this.optional(each, Rule::label, Self::pattern)?,
                process: this.name(each.get(Rule::upper)),
            })
        })?;
        let first = &node.children[usize::from(each.is_some())];
        let from_to = self.optional(node, Rule::stretch, Self::delimiters)?;
        let mut condition = || self.condition(node.get(Rule::condition));
        let kind = match first.rule {
            _ if node.has(Rule::k_matches) => PropertyKind::Matches(Matches {
                always: first.rule == Rule::k_always,
                expression: self.regular(node.get(Rule::regular))?,
                over: self.label(node, 0)?,
            }),
            Rule::k_deadlock_free => PropertyKind::DeadlockFree,
            Rule::k_error_free => PropertyKind::ErrorFree,
            Rule::global => PropertyKind::Global(match self.text(first) {
                "sound" => GlobalKind::Sound,
                "safe" => GlobalKind::Safe,
                "one_safe" => GlobalKind::OneSafe,
                "quasi_live" => GlobalKind::QuasiLive,
                "live" => GlobalKind::Live,
                _ => GlobalKind::StablePlace,
            }),
            Rule::k_always | Rule::stretch => PropertyKind::Always(from_to, condition()?),
            Rule::k_possibly => PropertyKind::Possibly(condition()?),
            Rule::k_finally => PropertyKind::Finally(condition()?),
            Rule::k_max | Rule::k_min => {
                PropertyKind::Bound { least: first.rule == Rule::k_min, sum: condition()?, from_to }
            }
            Rule::k_never => PropertyKind::Never(self.intervals(node)?),
            Rule::k_infinitely => PropertyKind::InfinitelyOften(self.label(node, 0)?),
            Rule::k_ltl => PropertyKind::Ltl(self.formula(node.get(Rule::formula), Dialect::Ltl)?),
            Rule::k_ctl => PropertyKind::Ctl(self.formula(node.get(Rule::formula), Dialect::Ctl)?),
            Rule::k_assert => PropertyKind::Assert(self.formula(node.get(Rule::formula), Dialect::Assert)?),
            Rule::k_progress => PropertyKind::Progress(self.optional(node, Rule::goal, Self::progress_sets)?),
            _ => PropertyKind::Pattern(
                self.spec_pattern(first)?,
                self.optional(first, Rule::scope, Self::pattern_scope)?.unwrap_or_default(),
            ),
        };
        let fairness = match node.find(Rule::fairness) {
            None => None,
            Some(suffix)
                if matches!(kind, PropertyKind::Ctl(_) | PropertyKind::Progress(_) | PropertyKind::Global(_)) =>
            {
                let error = self.span(suffix).error(format!("`{}` takes no fairness", self.text(first)));
                return Err(error.hint("state the property with `ltl`, `leads to` or `infinitely often`"));
            }
            Some(suffix) if suffix.has(Rule::k_weak) => Some(Fairness::Weak),
            Some(suffix) if suffix.has(Rule::k_strong) => Some(Fairness::Strong),
            Some(_) => Some(Fairness::None),
        };
        let fair_events = node.find(Rule::fairness).and_then(|suffix| suffix.find(Rule::label));
        if let Some(events) = fair_events.filter(|_| fairness == Some(Fairness::None)) {
            return Err(self
                .span(events)
                .error("`no fairness` takes no events")
                .hint("name those that are fair: `weak fairness of {a, b}`"));
        }
        let fair_events = fair_events.map(|events| self.pattern(events)).transpose()?;
        Ok(Property { kind, fairness, fair_events, each, span: self.span(node) })
    }

    fn regular(&mut self, node: &Node) -> Built<Regular> {
        let sequence = |this: &mut Self, sequence: &Node| {
            this.each(sequence, Rule::regular_term, Self::regular_term).map(Regular::Sequence)
        };
        self.nested(node, |this| this.each(node, Rule::regular_sequence, sequence).map(Regular::Choice))
    }

    fn regular_term(&mut self, node: &Node) -> Built<Regular> {
        let term = match node.children[0].rule {
            Rule::open => self.regular(node.get(Rule::regular))?,
            Rule::k_any => Regular::Any,
            _ => Regular::Labels(self.label(node, 0)?),
        };
        // Two different marks in a row allow any number.
        let marks = node.all(Rule::repetition).flat_map(|mark| self.text(mark).chars());
        Ok(match marks.reduce(|left, right| if left == right { left } else { '*' }) {
            Some(mark) => Regular::Repeated(Box::new(term), mark),
            None => term,
        })
    }

    fn progress_sets(&mut self, node: &Node) -> Built<ProgressSets> {
        let mut labels = self.each(node, Rule::label, Self::pattern)?;
        Ok(ProgressSets { actions: labels.remove(labels.len() - 1), trigger: labels.pop() })
    }

    fn label(&mut self, node: &Node, position: usize) -> Built<Pattern> {
        self.pattern(node.nth(Rule::label, position))
    }

    fn delimiters(&mut self, node: &Node) -> Built<FromTo> {
        Ok(FromTo { from: self.label(node, 0)?, to: self.label(node, 1)? })
    }

    fn intervals(&mut self, node: &Node) -> Built<Vec<IntervalSpec>> {
        if let Some(early) = node.all(Rule::interval).rev().skip(1).find(|interval| !interval.has(Rule::label)) {
            return Err(self.span(early).error("only the last interval can be `end` or `forever`"));
        }
        self.each(node, Rule::interval, |this, node| {
            let labelled = |this: &mut Self, clause: &Node| this.label(clause, 0);
            let end = match node.children[0].rule {
                Rule::k_end => IntervalEnd::End,
                Rule::k_forever => IntervalEnd::Forever(this.optional(node, Rule::recurring, labelled)?),
                _ => IntervalEnd::Event(this.label(node, 0)?),
            };
            let without = this.optional(node, Rule::without, labelled)?;
            Ok(IntervalSpec { end, without, condition: this.optional(node, Rule::condition, Self::condition)? })
        })
    }

    fn spec_pattern(&mut self, node: &Node) -> Built<SpecPattern> {
        let subject = self.label(node, 0)?;
        Ok(match (node.children[0].rule, node.children[1].rule) {
            (Rule::k_never, _) => SpecPattern::Absence(subject),
            (Rule::k_eventually, _) => SpecPattern::Existence(subject),
            (_, Rule::k_at) => SpecPattern::AtMost(subject, self.expression(node.get(Rule::expression))?),
            (_, Rule::k_precedes) => SpecPattern::Precedence(subject, self.label(node, 1)?),
            (_, Rule::k_leads) => SpecPattern::Response(subject, self.label(node, 1)?),
            _ => SpecPattern::Alternation(subject, self.label(node, 1)?),
        })
    }

    fn pattern_scope(&mut self, node: &Node) -> Built<PatternScope> {
        let mut labels = self.each(node, Rule::label, Self::pattern)?.into_iter();
        let opener = if node.has(Rule::k_between) || node.has(Rule::k_after) { labels.next() } else { None };
        Ok(PatternScope {
            opener,
            closer: labels.next(),
            closed: node.has(Rule::k_between) || node.has(Rule::k_before),
        })
    }
}
