//! Primitive processes.

use itertools::Itertools;

use super::Tape;
use super::features::Features;
use crate::reference::process::automaton;
use crate::syntax::*;

const LOCALS: [Name; 3] = ["B", "C", "D"];
pub const WORDS: [Name; 5] = ["a", "b", "c", "d", "g"];

const OWN_WORDS: [Name; 4] = ["p", "q", "s", "t"];

pub fn weight(is_allowed: bool, weight: usize) -> usize {
    if is_allowed { weight } else { 0 }
}

pub struct Writer<'a> {
    pub tape: Tape<'a>,
    pub features: Features,
    pub text: &'a Text,
    /// The local states of the process that is being written, and whether each has an index.
    pub states: Vec<(Name, bool)>,
}

impl Writer<'_> {
    pub fn number(&mut self, scope: &[Name]) -> Expr {
        let constant = Expr::Number(self.tape.up_to(1));
        if scope.is_empty() {
            return constant;
        }
        let index = Expr::Index(self.tape.pick(scope));
        let binary = |left, operator, right| Expr::Binary(Box::new(left), operator, Box::new(right));
        match self.tape.weighted(&[2, 3, 4, self.features.weight("errors", 2)]) {
            0 => constant,
            1 => index,
            2 => binary(binary(index, "+", Expr::Number(1)), "%", Expr::Number(2)),
            _ => binary(index, self.tape.pick(&["+", "-", "*"]), Expr::Number(1 + self.tape.up_to(1))),
        }
    }

    fn test(&mut self, scope: &[Name]) -> Expr {
        let relation = self.tape.pick(&["==", "!=", "<", "<=", ">", ">="]);
        let comparison =
            Expr::Binary(Box::new(self.number(scope)), relation, Box::new(Expr::Number(self.tape.up_to(1))));
        match self.tape.weighted(&[8, 1, 1]) {
            0 => comparison,
            1 => Expr::Not(Box::new(comparison)),
            _ => Expr::Binary(Box::new(comparison), self.tape.pick(&["&&", "||"]), Box::new(self.test(scope))),
        }
    }

    fn branch(&mut self, scope: &[Name], depth: usize) -> Branch {
        if self.features.has("broadcast") && self.tape.chance(30) {
            let is_plain = !self.features.has("renaming") && !self.features.has("hiding");
            let word = if is_plain && self.tape.chance(15) { "e" } else { self.tape.pick(&WORDS) };
            return Branch { is_reaction: true, ..Branch::new(vec![Segment::Word(word)], self.jump(scope)) };
        }
        let guard = (!scope.is_empty() && self.tape.chance(25)).then(|| self.test(scope));
        let test = self.reading(scope);
        let mut scope = scope.to_vec();
        let indexed = self.features.weight("indices", 2) + self.features.weight("channels", 6);
        let head = Segment::Word(if self.features.has("channels") && self.tape.chance(50) { "f" } else { "e" });
        let action = match self.tape.weighted(&[
            12,
            1,
            indexed,
            indexed,
            self.features.weight("renaming", 1),
            self.features.weight("variables", 2),
        ]) {
            0 if self.tape.chance(35) => vec![Segment::Word(self.own_word())],
            0 => vec![Segment::Word(self.tape.pick(&WORDS))],
            1 => vec![Segment::Set(vec![self.tape.pick(&WORDS[..2]), self.tape.pick(&WORDS[2..])])],
            2 => vec![head, Segment::Value(self.number(&scope))],
            3 => vec![head, Segment::Range("j", 1)],
            4 => vec![Segment::Word(self.tape.pick(&["x", "y"])), Segment::Word(self.tape.pick(&WORDS))],
            _ => vec![head, Segment::Binding("j", self.variable(&[], false))],
        };
        if let [_, Segment::Range(..) | Segment::Binding(..)] = action[..] {
            scope.push("j");
        }
        let updates = self.updates(&scope);
        let next = if depth < 2 && self.tape.chance(25) { self.body(&scope, depth + 1) } else { self.jump(&scope) };
        Branch { is_reaction: false, guard, test, action, updates, next }
    }

    /// An action that other processes seldom share, which keeps them from blocking each other at once.
    fn own_word(&self) -> Name {
        OWN_WORDS[self.text.processes.len() % OWN_WORDS.len()]
    }

    fn jump(&mut self, scope: &[Name]) -> Body {
        let (ends, errors) = (self.features.has("ends"), self.features.has("errors"));
        match self.tape.weighted(&[24, weight(ends, 6), 1, weight(errors, 2), weight(errors, 1)]) {
            0 => {
                let (name, is_indexed) = self.tape.pick(&self.states);
                Body::Local(name, is_indexed.then(|| self.number(scope)))
            }
            1 => Body::End,
            2 => Body::Stop,
            3 => Body::Error,
            _ => Body::Local("UNDEFINED", None),
        }
    }

    fn choice(&mut self, scope: &[Name], depth: usize) -> Body {
        let branches = 1 + self.tape.weighted(if depth == 0 { &[4, 5, 2] } else { &[5, 1] });
        let branches = (0..branches + self.features.weight("broadcast", 1)).map(|_| self.branch(scope, depth));
        let are_rivals = |a: &Branch, b: &Branch| a.is_reaction && b.is_reaction;
        Body::Choice(branches.dedup_by(are_rivals).collect())
    }

    fn body(&mut self, scope: &[Name], depth: usize) -> Body {
        let can_end = |process: &&Process| {
            process.modifier.is_none() && automaton(self.text, process, None).is_ok_and(|automaton| automaton.has_end())
        };
        match self.tape.weighted(&[
            12,
            self.features.weight("aliases", 4),
            weight(!scope.is_empty(), 2),
            self.features.weight("ends", 2),
        ]) {
            1 => self.jump(scope),
            2 => {
                let (test, yes) = (self.test(scope), self.choice(scope, depth));
                Body::If(test, Box::new(yes), self.tape.chance(80).then(|| Box::new(self.jump(scope))))
            }
            3 if self.text.processes.iter().any(|process| can_end(&process)) => {
                let tasks = self.text.processes.iter().filter(can_end).map(|process| process.name).collect_vec();
                Body::Sequence(self.tape.some(&tasks), Box::new(self.jump(scope)))
            }
            _ => self.choice(scope, depth),
        }
    }

    /// A label for hiding, priority and renaming: a whole action, or the start of several.
    fn label(&mut self) -> Label {
        let (indexed, prefixed) = (self.features.weight("indices", 1), self.features.weight("renaming", 1));
        match self.tape.weighted(&[6, indexed, indexed, prefixed, 2 * prefixed]) {
            0 if self.tape.chance(30) => self.tape.pick(&OWN_WORDS).into(),
            0 => self.tape.pick(&WORDS).into(),
            1 => "e".into(),
            2 => format!("e.{}", self.tape.up_to(1)),
            3 => self.tape.pick(&["x", "y"]).into(),
            _ => format!("{}.{}", self.tape.pick(&["x", "y"]), self.tape.pick(&WORDS)),
        }
    }

    pub fn labels(&mut self) -> Vec<Label> {
        (0..=self.tape.below(2)).map(|_| self.label()).unique().collect()
    }

    /// No action becomes the start of another, on which `assert`, `progress` and counters would differ from the rest.
    pub fn relabelling(&mut self) -> Relabelling {
        let pair = |_| {
            let old = self.label();
            let new = match old.as_str() {
                "e" => "f",
                "x" | "y" => self.tape.pick(&["x", "y", "z"]),
                _ => self.tape.pick(&WORDS),
            };
            (new.into(), old)
        };
        [0, 1, 2].into_iter().map(pair).collect_vec()[..=self.tape.below(3)].to_vec()
    }

    pub fn hiding(&mut self, percent: usize) -> Option<Hiding> {
        (self.features.has("hiding") && self.tape.chance(percent))
            .then(|| if self.tape.chance(20) { Hiding::AllBut(self.labels()) } else { Hiding::These(self.labels()) })
    }

    pub fn process(&mut self, name: Name) -> Process {
        self.states = vec![(name, false)];
        for local in &LOCALS[..self.tape.weighted(&[2, 4, 3, 1])] {
            self.states.push((local, self.features.has("indices") && self.tape.chance(35)));
        }
        let parameter = (self.features.has("indices") && self.tape.chance(30)).then(|| self.tape.up_to(1));
        let scope = parameter.map_or(Vec::new(), |_| vec!["K"]);
        let extension = if self.tape.chance(8) { vec![self.tape.pick(&WORDS).into()] } else { Vec::new() };
        let relabelling =
            if self.features.has("renaming") && self.tape.chance(12) { self.relabelling() } else { Vec::new() };
        let hiding = self.hiding(20);
        let (errors, modifiers) = (self.features.has("errors"), self.features.has("modifiers"));
        let kinds = [None, Some(Modifier::Property), Some(Modifier::Minimal), Some(Modifier::Deterministic)];
        let modifier = kinds[self.tape.weighted(&[
            6,
            weight(errors, 5),
            weight(modifiers, 2),
            weight(modifiers && !self.features.has("ends"), 2),
        ])];
        let body = self.body(&scope, 0);
        let mut locals = Vec::new();
        for (name, is_indexed) in self.states.clone().into_iter().skip(1) {
            let last = is_indexed.then(|| 1 + self.tape.up_to(1));
            let scope = scope.iter().copied().chain(last.map(|_| "i")).collect_vec();
            locals.push(Local { name, last, body: self.body(&scope, 0) });
        }
        let mut process = Process { modifier, name, parameter, body, locals, extension, relabelling, hiding };
        let is_deterministic =
            |argument| automaton(self.text, &process, argument).and_then(|mut all| all.complete()).is_ok();
        if modifier == Some(Modifier::Property) && ![Some(0), Some(1)].into_iter().all(is_deterministic) {
            process.modifier = None;
        }
        process
    }
}
