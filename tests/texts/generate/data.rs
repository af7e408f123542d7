//! Parameters, variables, counters and channels, and the guards and updates that use them.

use super::process::{Writer, weight};
use crate::syntax::*;

pub const RELATIONS: [Name; 7] = ["<=", "<=", ">=", "==", "!=", "<", ">"];

fn binary(left: Expr, operator: Name, right: Expr) -> Expr {
    Expr::Binary(Box::new(left), operator, Box::new(right))
}

impl Writer<'_> {
    /// A text with only its parameters and variables.
    pub fn globals(&mut self) -> Text {
        let mut text = Text::default();
        if self.features.has("parameters") {
            let value = |name: Name| Term::Value(name.into());
            let (names, assumption) = match self.tape.weighted(&[3, 3, 2]) {
                0 => (vec!["N"], None),
                1 => (
                    vec!["N"],
                    Some(Comparison { sum: vec![(1, value("N"))], relation: ">", constant: self.tape.up_to(1) }),
                ),
                _ => {
                    let sum = vec![(1, value("N")), (-1 - self.tape.up_to(1), value("M"))];
                    (vec!["N", "M"], Some(Comparison { sum, relation: ">", constant: 0 }))
                }
            };
            if self.tape.chance(30) {
                text.defines = names.iter().copied().zip([1 + self.tape.up_to(2), self.tape.up_to(1)]).collect();
            }
            text.parameters = Some(Parameters { names, assumption });
        }
        if self.features.has("variables") {
            let initial = self.tape.chance(40).then_some(Expr::Number(1));
            text.variables.push(Variable { name: "Turn", is_array: false, last: 1 + self.tape.up_to(1), initial });
            if self.tape.chance(65) {
                let initial = self.tape.chance(40).then_some(Expr::Index("i"));
                text.variables.push(Variable { name: "Flag", is_array: true, last: 1, initial });
            }
        }
        text
    }

    /// A parameter plus a constant, if there are parameters.
    pub fn size(&mut self, last: i64) -> Size {
        Size(self.text.parameters.as_ref().map(|parameters| self.tape.pick(&parameters.names)), self.tape.up_to(last))
    }

    pub fn variable(&mut self, scope: &[Name], may_nest: bool) -> Expr {
        let variable = self.tape.pick(&self.text.variables);
        let index = if may_nest && self.tape.chance(25) { Expr::Variable("Turn", None) } else { self.number(scope) };
        Expr::Variable(variable.name, variable.is_array.then(|| Box::new(index)))
    }

    fn computed(&mut self, scope: &[Name]) -> Expr {
        let variable = self.variable(scope, true);
        match self.tape.weighted(&[4, 3, 2, 1, 1]) {
            0 => variable,
            1 => binary(Expr::Number(1), "-", variable),
            2 => binary(binary(variable, "+", self.variable(scope, true)), "%", Expr::Number(2)),
            3 => binary(variable, self.tape.pick(&["+", "-"]), Expr::Number(1)),
            _ => binary(variable, self.tape.pick(&["*", "&&", "||", "=="]), self.variable(scope, true)),
        }
    }

    pub fn updates(&mut self, scope: &[Name]) -> Vec<(Expr, Expr)> {
        let count = if self.features.has("variables") { self.tape.weighted(&[5, 4, 1]) } else { 0 };
        let update = |_| {
            let variable = self.variable(scope, true);
            (variable, if self.tape.chance(50) { self.computed(scope) } else { self.number(scope) })
        };
        (0..count).map(update).collect()
    }

    fn threshold(&mut self) -> Expr {
        let (owner, (state, is_indexed)) =
            (self.tape.chance(30).then_some(self.states[0].0), self.tape.pick(&self.states));
        let mut terms =
            vec![Term::At(StateName { owner, state: if is_indexed { format!("{state}.0") } else { state.into() } })];
        if self.features.has("counters") {
            terms.insert(self.tape.below(2), Term::Tokens("Pool"));
        }
        terms.truncate(1 + self.tape.below(2));
        terms.extend(self.size(0).0.filter(|_| self.tape.chance(60)).map(|name| Term::Value(name.into())));
        let sum = terms.into_iter().zip([1, self.tape.pick(&[-1, -1, 1, 2]), -1]).map(|(term, factor)| (factor, term));
        Expr::Compare(Comparison {
            sum: sum.collect(),
            relation: self.tape.pick(&RELATIONS),
            constant: self.tape.up_to(2),
        })
    }

    fn reading_once(&mut self, scope: &[Name]) -> Expr {
        match self.tape.weighted(&[
            self.features.weight("guards", 4),
            self.features.weight("variables", 4),
            self.features.weight("variables", 1),
        ]) {
            0 => self.threshold(),
            1 => binary(self.computed(scope), self.tape.pick(&RELATIONS), self.number(scope)),
            _ => self.variable(scope, true),
        }
    }

    /// The part of a guard that is no constant.
    pub fn reading(&mut self, scope: &[Name]) -> Option<Expr> {
        let may_read = self.features.has("guards") || self.features.has("variables");
        match self.tape.weighted(&[13, weight(may_read, 5), weight(may_read, 1), weight(may_read, 2)]) {
            0 => None,
            1 => Some(self.reading_once(scope)),
            2 => Some(Expr::Not(Box::new(self.reading_once(scope)))),
            _ => Some(binary(self.reading_once(scope), self.tape.pick(&["&&", "||"]), self.reading_once(scope))),
        }
    }

    pub fn counter(&mut self, name: Name, labels: &[Label]) -> Counter {
        let mut max = self.tape.chance(75).then(|| Size(None, 1 + self.tape.up_to(2)));
        let mut initial = Size(None, self.tape.up_to(max.map_or(2, |max| max.1)));
        if self.text.parameters.is_some() && self.tape.chance(60) {
            let parameter = self.size(0).0;
            max = max.map(|max| Size(parameter, max.1));
            initial.0 = parameter.filter(|_| self.tape.chance(60));
        }
        let heavy = self.features.weight("weights", 2) as i64;
        let (up, down) = (Change::Up(1 + self.tape.up_to(heavy)), Change::Down(1 + self.tape.up_to(heavy)));
        let resets = self.features.weight("resets", 70);
        let (mut clauses, may_overlap) = (Vec::new(), self.tape.chance(20));
        for (change, percent) in
            [(up, 85), (down, 85), (Change::Down(1), 20), (Change::Reset, resets), (Change::Zero, 25)]
        {
            if self.tape.chance(percent) {
                let label = self.tape.pick(labels);
                if may_overlap || clauses.iter().all(|(_, other)| *other != label) {
                    clauses.push((change, label));
                }
            }
        }
        Counter { name, initial, max, clauses }
    }

    pub fn channel(&mut self) -> Channel {
        let (put, get) = self.tape.pick(&[("e", "f"), ("e", "f"), ("f", "e"), ("a", "b")]);
        let is_unordered = self.tape.chance(35);
        let size = Some(1 + self.tape.below(3)).filter(|_| !is_unordered || !self.tape.chance(35));
        Channel { name: "Data", size, is_unordered, put, get, lose: self.tape.chance(35).then_some("lost") }
    }
}
