//! A contest formula in the property language. A certificate stores its claim in this form, so
//! reading the text back must give the very same query.

use crate::model::{Condition, Ctl, Linear, Ltl, Network, Paths, Query};

pub(super) fn property(network: &Network, query: &Query) -> String {
    let mut writer = Writer { network, text: String::new() };
    let target = query.scenarios().first().and_then(|scenario| scenario.as_reaching());
    match (query, target) {
        (Query::Bound(bound), _) => writer.word("max ").sum(&bound.objective),
        (Query::Never(_), Some(target)) => writer.word("always !(").condition(target).word(")"),
        (Query::Possibly(_), Some(target)) => writer.word("possibly ").condition(target),
        (Query::Ltl(query), _) => writer.word("ltl ").ltl(&query.formula),
        (Query::Ctl(formula), _) => writer.word("ctl ").ctl(formula),
        _ => &mut writer,
    };
    writer.text
}

struct Writer<'a> {
    network: &'a Network,
    text: String,
}

impl Writer<'_> {
    fn word(&mut self, word: &str) -> &mut Self {
        self.text.push_str(word);
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.word("\"").word(&name.replace('"', "\"\"")).word("\"")
    }

    fn number(&mut self, number: i64) -> &mut Self {
        self.word(&number.to_string())
    }

    fn joined<T>(
        &mut self,
        parts: &[T],
        operator: &str,
        part: for<'w> fn(&'w mut Self, &T) -> &'w mut Self,
    ) -> &mut Self {
        for (index, each) in parts.iter().enumerate() {
            part(self.word(if index == 0 { "(" } else { operator }), each);
        }
        self.word(")")
    }

    /// Without its constant.
    fn sum(&mut self, sum: &Linear) -> &mut Self {
        let network = self.network;
        for (index, &(place, weight)) in sum.tokens.iter().enumerate() {
            self.word(match (index, weight < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            });
            if weight.abs() != 1 {
                self.number(weight.abs()).word(" * ");
            }
            self.word("tokens(").name(&network.counters()[place.index()].name).word(")");
        }
        self.word(if sum.tokens.is_empty() { "0" } else { "" })
    }

    fn condition(&mut self, condition: &Condition) -> &mut Self {
        let network = self.network;
        match condition {
            _ if let Some(truth) = condition.as_constant() => self.word(if truth { "true" } else { "false" }),
            Condition::NonNegative(sum) => self.sum(sum).word(" >= ").number(-sum.constant),
            Condition::Enabled(events) => {
                for (index, event) in events.iter().enumerate() {
                    self.word(if index == 0 { "enabled({" } else { ", " }).name(&network.event(event).name);
                }
                self.word("})")
            }
            Condition::Stuck => self.word("stuck"),
            // A net has no ERROR.
            Condition::Failed => self.word("false"),
            Condition::Not(inner) => self.word("!").condition(inner),
            Condition::All(parts) => self.joined(parts, " && ", Self::condition),
            Condition::Any(parts) => self.joined(parts, " || ", Self::condition),
        }
    }

    fn ltl(&mut self, formula: &Ltl) -> &mut Self {
        match formula {
            // Here `true` could be a transition.
            Ltl::State(condition) if let Some(truth) = condition.as_constant() => {
                self.word(if truth { "(0 < 1)" } else { "(1 < 0)" })
            }
            Ltl::State(condition) => self.word("(").condition(condition).word(")"),
            Ltl::Not(inner) => self.word("!").ltl(inner),
            Ltl::All(parts) => self.joined(parts, " && ", Self::ltl),
            Ltl::Any(parts) => self.joined(parts, " || ", Self::ltl),
            Ltl::Next(inner) => self.word("X ").ltl(inner),
            Ltl::Eventually(inner) => self.word("<>").ltl(inner),
            Ltl::Always(inner) => self.word("[]").ltl(inner),
            Ltl::Until(before, reach) => self.word("(").ltl(before).word(" U ").ltl(reach).word(")"),
            Ltl::Event(_) | Ltl::WeakUntil(..) => unreachable!("the contest has no such formula"),
        }
    }

    fn ctl(&mut self, formula: &Ctl) -> &mut Self {
        let letter = |paths: &Paths| if *paths == Paths::All { "A" } else { "E" };
        match formula {
            Ctl::State(condition) => self.word("(").condition(condition).word(")"),
            Ctl::Not(inner) => self.word("!").ctl(inner),
            Ctl::All(parts) => self.joined(parts, " && ", Self::ctl),
            Ctl::Any(parts) => self.joined(parts, " || ", Self::ctl),
            Ctl::Next(paths, inner) => self.word(letter(paths)).word("X ").ctl(inner),
            Ctl::Eventually(paths, inner) => self.word(letter(paths)).word("F ").ctl(inner),
            Ctl::Always(paths, inner) => self.word(letter(paths)).word("G ").ctl(inner),
            Ctl::Until(paths, before, reach) => {
                self.word(letter(paths)).word("[").ctl(before).word(" U ").ctl(reach).word("]")
            }
        }
    }
}
