//! Builds properties and bounds.

use super::expressions::Dialect;
use super::tree::{Claim, Ending, Goal, Interval, Pattern, Phrase, Property, Stretch, Within};
use super::{Builder, Built, Node, Rule};
use crate::model::Fairness;

impl Builder<'_> {
    pub fn property(&mut self, node: &Node) -> Built<Property> {
        let first = &node.children[0];
        let stretch = self.optional(node, Rule::stretch, Self::stretch)?;
        let mut condition = || self.condition(node.get(Rule::condition));
        let claim = match first.rule {
            Rule::k_deadlock_free => Claim::DeadlockFree,
            Rule::k_error_free => Claim::ErrorFree,
            Rule::k_always | Rule::stretch => Claim::Always(stretch, condition()?),
            Rule::k_possibly => Claim::Possibly(condition()?),
            Rule::k_finally => Claim::Finally(condition()?),
            Rule::k_max | Rule::k_min => Claim::Bound { least: first.rule == Rule::k_min, sum: condition()?, stretch },
            Rule::k_never => Claim::Never(self.intervals(node)?),
            Rule::k_infinitely => Claim::InfinitelyOften(self.label(node, 0)?),
            Rule::k_ltl => Claim::Ltl(self.formula(node.get(Rule::formula), Dialect::Logic)?),
            Rule::k_ctl => Claim::Ctl(self.formula(node.get(Rule::formula), Dialect::Ctl)?),
            Rule::k_assert => Claim::Assert(self.formula(node.get(Rule::formula), Dialect::Assert)?),
            Rule::k_progress => Claim::Progress(self.optional(node, Rule::goal, Self::goal)?),
            _ => {
                Claim::Phrase(self.phrase(first)?, self.optional(first, Rule::scope, Self::within)?.unwrap_or_default())
            }
        };
        let fairness = match node.find(Rule::fairness) {
            None => Fairness::None,
            Some(suffix) if matches!(claim, Claim::Ctl(_) | Claim::Progress(_)) => {
                let error = self.span(suffix).error(format!("`{}` takes no fairness", self.text(first)));
                return Err(error.hint("state the property with `ltl`, `leads to` or `infinitely often`"));
            }
            Some(suffix) if suffix.has(Rule::k_weak) => Fairness::Weak,
            Some(suffix) if suffix.has(Rule::k_strong) => Fairness::Strong,
            Some(_) => Fairness::None,
        };
        let fair_choice = matches!(claim, Claim::Assert(_)) && !node.has(Rule::fairness);
        Ok(Property { claim, fairness, fair_choice, span: self.span(node) })
    }

    pub fn goal(&mut self, node: &Node) -> Built<Goal> {
        let mut labels = self.each(node, Rule::label, Self::pattern)?;
        Ok(Goal { actions: labels.remove(labels.len() - 1), trigger: labels.pop() })
    }

    fn label(&mut self, node: &Node, position: usize) -> Built<Pattern> {
        self.pattern(node.nth(Rule::label, position))
    }

    fn stretch(&mut self, node: &Node) -> Built<Stretch> {
        Ok(Stretch { from: self.label(node, 0)?, to: self.label(node, 1)? })
    }

    fn intervals(&mut self, node: &Node) -> Built<Vec<Interval>> {
        if let Some(early) = node.all(Rule::interval).rev().skip(1).find(|interval| !interval.has(Rule::label)) {
            return Err(self.span(early).error("only the last interval can be `end` or `forever`"));
        }
        self.each(node, Rule::interval, |this, node| {
            let labelled = |this: &mut Self, clause: &Node| this.label(clause, 0);
            let ending = match node.children[0].rule {
                Rule::k_end => Ending::End,
                Rule::k_forever => Ending::Forever(this.optional(node, Rule::recurring, labelled)?),
                _ => Ending::Event(this.label(node, 0)?),
            };
            let without = this.optional(node, Rule::without, labelled)?;
            Ok(Interval { ending, without, condition: this.optional(node, Rule::condition, Self::condition)? })
        })
    }

    fn phrase(&mut self, node: &Node) -> Built<Phrase> {
        let subject = self.label(node, 0)?;
        Ok(match (node.children[0].rule, node.children[1].rule) {
            (Rule::k_never, _) => Phrase::Absence(subject),
            (Rule::k_eventually, _) => Phrase::Existence(subject),
            (_, Rule::k_at) => Phrase::AtMost(subject, self.expression(node.get(Rule::expression))?),
            (_, Rule::k_precedes) => Phrase::Precedence(subject, self.label(node, 1)?),
            (_, Rule::k_leads) => Phrase::Response(subject, self.label(node, 1)?),
            _ => Phrase::Alternation(subject, self.label(node, 1)?),
        })
    }

    fn within(&mut self, node: &Node) -> Built<Within> {
        let mut labels = self.each(node, Rule::label, Self::pattern)?.into_iter();
        let opener = if node.has(Rule::k_between) || node.has(Rule::k_after) { labels.next() } else { None };
        Ok(Within { opener, closer: labels.next(), closed: node.has(Rule::k_between) || node.has(Rule::k_before) })
    }
}
