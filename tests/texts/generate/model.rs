//! Processes, counters and composites.

use itertools::Itertools;

use super::{Tape, Tapes};
use crate::reference::labels::is_hidden;
use crate::reference::process::automaton;
use crate::reference::{Unspecified, system};
use crate::syntax::*;

const PROCESSES: [Name; 4] = ["P", "Q", "S", "T"];
const LOCALS: [Name; 3] = ["B", "C", "D"];
const WORDS: [Name; 5] = ["a", "b", "c", "d", "g"];

/// A text uses only some features, so that those meet each other often and the rest do not drown them.
#[derive(Clone, Copy)]
struct Features {
    ends: bool,
    errors: bool,
    indices: bool,
    aliases: bool,
    hiding: bool,
    renaming: bool,
    priority: bool,
    modifiers: bool,
    counters: bool,
    copies: bool,
    any: bool,
}

impl Features {
    fn new(tape: &mut Tape) -> Self {
        Self {
            ends: tape.chance(45),
            errors: tape.chance(25),
            indices: tape.chance(40),
            aliases: tape.chance(35),
            hiding: tape.chance(45),
            renaming: tape.chance(50),
            priority: tape.chance(25),
            modifiers: tape.chance(20),
            counters: tape.chance(25),
            copies: tape.chance(30),
            any: tape.chance(25),
        }
    }
}

fn weight(is_allowed: bool, weight: usize) -> usize {
    if is_allowed { weight } else { 0 }
}

struct Writer<'a> {
    tape: Tape<'a>,
    features: Features,
    text: &'a Text,
    /// The local states of the process that is being written, and whether each has an index.
    states: Vec<(Name, bool)>,
}

impl Writer<'_> {
    fn number(&mut self, scope: &[Name]) -> Expr {
        let constant = Expr::Number(self.tape.up_to(1));
        if scope.is_empty() {
            return constant;
        }
        let index = Expr::Index(self.tape.pick(scope));
        let binary = |left, operator, right| Expr::Binary(Box::new(left), operator, Box::new(right));
        match self.tape.weighted(&[2, 3, 4, weight(self.features.errors, 2)]) {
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
        let guard = (!scope.is_empty() && self.tape.chance(25)).then(|| self.test(scope));
        let mut scope = scope.to_vec();
        let indexed = weight(self.features.indices, 2);
        let action = match self.tape.weighted(&[12, 1, indexed, indexed, weight(self.features.renaming, 1)]) {
            0 => vec![Segment::Word(self.tape.pick(&WORDS))],
            1 => vec![Segment::Set(vec![self.tape.pick(&WORDS[..2]), self.tape.pick(&WORDS[2..])])],
            2 => vec![Segment::Word("e"), Segment::Value(self.number(&scope))],
            3 => {
                scope.push("j");
                vec![Segment::Word("e"), Segment::Range("j", 1)]
            }
            _ => vec![Segment::Word(self.tape.pick(&["x", "y"])), Segment::Word(self.tape.pick(&WORDS))],
        };
        let next = if depth < 2 && self.tape.chance(25) { self.body(&scope, depth + 1) } else { self.jump(&scope) };
        Branch { guard, action, next }
    }

    fn jump(&mut self, scope: &[Name]) -> Body {
        let Features { ends, errors, .. } = self.features;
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
        Body::Choice((0..branches).map(|_| self.branch(scope, depth)).collect())
    }

    fn body(&mut self, scope: &[Name], depth: usize) -> Body {
        let can_end = |process: &&Process| {
            process.modifier.is_none() && automaton(self.text, process, None).is_ok_and(|automaton| automaton.has_end())
        };
        match self.tape.weighted(&[
            12,
            weight(self.features.aliases, 4),
            weight(!scope.is_empty(), 2),
            weight(self.features.ends, 2),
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
        let (indexed, prefixed) = (weight(self.features.indices, 1), weight(self.features.renaming, 1));
        match self.tape.weighted(&[6, indexed, indexed, prefixed, 2 * prefixed]) {
            0 => self.tape.pick(&WORDS).into(),
            1 => "e".into(),
            2 => format!("e.{}", self.tape.up_to(1)),
            3 => self.tape.pick(&["x", "y"]).into(),
            _ => format!("{}.{}", self.tape.pick(&["x", "y"]), self.tape.pick(&WORDS)),
        }
    }

    fn labels(&mut self) -> Vec<Label> {
        (0..=self.tape.below(2)).map(|_| self.label()).unique().collect()
    }

    /// No action becomes the start of another, on which `assert`, `progress` and counters would differ from the rest.
    fn relabelling(&mut self) -> Relabelling {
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

    fn hiding(&mut self, percent: usize) -> Option<Hiding> {
        (self.features.hiding && self.tape.chance(percent))
            .then(|| if self.tape.chance(20) { Hiding::AllBut(self.labels()) } else { Hiding::These(self.labels()) })
    }

    fn process(&mut self, name: Name) -> Process {
        self.states = vec![(name, false)];
        for local in &LOCALS[..self.tape.weighted(&[2, 4, 3, 1])] {
            self.states.push((local, self.features.indices && self.tape.chance(35)));
        }
        let parameter = (self.features.indices && self.tape.chance(30)).then(|| self.tape.up_to(1));
        let scope = parameter.map_or(Vec::new(), |_| vec!["K"]);
        let extension = if self.tape.chance(8) { vec![self.tape.pick(&WORDS).into()] } else { Vec::new() };
        let relabelling = if self.features.renaming && self.tape.chance(12) { self.relabelling() } else { Vec::new() };
        let hiding = self.hiding(20);
        let Features { errors, modifiers, .. } = self.features;
        let kinds = [None, Some(Modifier::Property), Some(Modifier::Minimal), Some(Modifier::Deterministic)];
        let modifier = kinds[self.tape.weighted(&[
            6,
            weight(errors, 5),
            weight(modifiers, 2),
            weight(modifiers && !self.features.ends, 2),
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

    fn counter(&mut self, name: Name, labels: &[Label]) -> Counter {
        let max = self.tape.chance(75).then(|| 1 + self.tape.up_to(2));
        let initial = self.tape.up_to(max.unwrap_or(2));
        let mut clauses = Vec::new();
        for (change, percent) in [(Change::Up, 85), (Change::Down, 85), (Change::Zero, 25), (Change::Down, 20)] {
            if self.tape.chance(percent) {
                clauses.push((change, self.tape.pick(labels)));
            }
        }
        Counter { name, initial, max, clauses: clauses.into_iter().unique_by(|(_, label)| label.clone()).collect() }
    }

    fn reference(&mut self, process: usize) -> Part {
        let process = &self.text.processes[process % self.text.processes.len()];
        match self.tape.weighted(&[3, weight(process.parameter.is_some(), 3), weight(process.parameter.is_some(), 2)]) {
            0 => Part::Process(process.name, None),
            1 => Part::Process(process.name, Some(Expr::Number(self.tape.up_to(1)))),
            _ => Part::Forall(Box::new(Part::Process(process.name, Some(Expr::Index("n"))))),
        }
    }

    fn parts(&mut self, may_count: bool) -> Vec<Part> {
        let first = self.tape.below(4);
        let mut parts =
            (first..=first + self.tape.weighted(&[1, 4])).map(|process| self.reference(process)).collect_vec();
        if !self.text.composites.is_empty() && self.tape.chance(40) {
            parts[0] = Part::Composite(self.text.composites[0].name);
        }
        if may_count && !self.text.counters.is_empty() && self.tape.chance(40) {
            parts.push(Part::Counter(self.text.counters[0].name));
        }
        parts.into_iter().map(|part| self.decorate(part, false)).collect()
    }

    fn decorate(&mut self, part: Part, is_in_target: bool) -> Part {
        let renaming = weight(self.features.renaming, 2);
        let copies = weight(self.features.copies && !self.is_counting(&part), if is_in_target { 8 } else { 2 });
        let prefixes = self.tape.pick(&[vec!["x"], vec!["y"], vec!["x", "y"]]);
        let part = match self.tape.weighted(&[12, renaming, renaming, renaming, copies]) {
            0 => return part,
            1 => Part::Labelled(prefixes, Box::new(part)),
            2 => Part::Shared(prefixes, Box::new(part)),
            3 => Part::Relabelled(Box::new(part), self.relabelling()),
            _ if is_in_target && std::mem::take(&mut self.features.any) => return Part::Copies(None, Box::new(part)),
            _ => return Part::Copies(Some(self.tape.pick(&[2, 2, 2, 3, 1])), Box::new(part)),
        };
        if self.tape.chance(30) { self.decorate(part, false) } else { part }
    }

    /// Whether it has a counter, and so is no finite automaton.
    fn is_counting(&self, part: &Part) -> bool {
        match part {
            Part::Process(..) => false,
            Part::Counter(_) => true,
            Part::Composite(name) => {
                let composite = self.text.composites.iter().find(|composite| composite.name == *name).unwrap();
                composite.parts.iter().any(|part| self.is_counting(part))
            }
            Part::Parallel(parts) => parts.iter().any(|part| self.is_counting(part)),
            Part::Labelled(_, part)
            | Part::Shared(_, part)
            | Part::Relabelled(part, _)
            | Part::Forall(part)
            | Part::Copies(_, part) => self.is_counting(part),
        }
    }

    fn priority(&mut self) -> Option<Priority> {
        (self.features.priority && self.tape.chance(60))
            .then(|| if self.tape.chance(50) { Priority::Low(self.labels()) } else { Priority::High(self.labels()) })
    }

    fn composite(&mut self, name: Name) -> Composite {
        let mut parts = self.parts(true);
        if self.features.renaming && self.tape.chance(20) {
            parts = vec![Part::Relabelled(Box::new(Part::Parallel(parts)), self.relabelling())];
        }
        let mut composite = Composite { modifier: None, name, parts, priority: None, hiding: self.hiding(70) };
        if !composite.parts.iter().any(|part| self.is_counting(part)) {
            let (reduced, determinised) =
                (weight(self.features.modifiers, 4), weight(self.features.modifiers && !self.features.ends, 3));
            let kinds = [
                None,
                Some(Modifier::Compose),
                Some(Modifier::Minimal),
                Some(Modifier::Deterministic),
                Some(Modifier::Property),
            ];
            composite.modifier = kinds[self.tape.weighted(&[8, 2, reduced, determinised, determinised / 2])];
            composite.priority = self.priority();
        }
        composite
    }

    fn target(&mut self) -> Composite {
        let mut parts =
            self.text.composites.iter().rev().take(1).map(|composite| Part::Composite(composite.name)).collect_vec();
        let processes = self.text.processes.len();
        let most = if parts.is_empty() { processes.min(3) } else { self.tape.weighted(&[1, 3, 1]) };
        parts.extend((0..most).map(|back| self.reference(4 * processes - 1 - back)));
        if parts.len() > 2 && self.tape.chance(30) {
            let inner = parts.split_off(1);
            parts.push(Part::Parallel(inner));
        }
        let parts = parts.into_iter().map(|part| self.decorate(part, true)).collect();
        Composite { modifier: None, name: "SYS", parts, priority: self.priority(), hiding: self.hiding(20) }
    }
}

/// A text without its checks.
pub fn model(tapes: &Tapes) -> Result<Text, Unspecified> {
    let features = Features::new(&mut Tape(tapes.features.iter()));
    fn writer<'a>(tape: &'a [u8], features: Features, text: &'a Text) -> Writer<'a> {
        Writer { tape: Tape(tape.iter()), features, text, states: Vec::new() }
    }
    let mut text = Text::default();
    for (tape, name) in tapes.processes.iter().zip(PROCESSES) {
        let process = writer(tape, features, &text).process(name);
        text.processes.push(process);
    }
    if features.counters && !tapes.composites.is_empty() {
        let counter = writer(&tapes.declarations, features, &text).counter("Inner", &WORDS.map(Label::from));
        text.counters.push(counter);
    }
    for (tape, name) in tapes.composites.iter().zip(["PAIR", "TEAM"]) {
        let composite = writer(tape, features, &text).composite(name);
        text.composites.push(composite);
    }
    let target = writer(&tapes.target, features, &text).target();
    text.composites.push(target);
    let labels = labels_of(&text)?;
    if features.counters && !labels.is_empty() {
        let counter = writer(&tapes.declarations[12..], features, &text).counter("Pool", &labels);
        text.counters.push(counter);
        text.target().parts.push(Part::Counter("Pool"));
    }
    Ok(text)
}

/// The target's visible events, and then their first segments.
pub fn labels_of(text: &Text) -> Result<Vec<Label>, Unspecified> {
    let events = system(text, 1)?.root.alphabet.into_iter().filter(|event| !is_hidden(event)).collect_vec();
    let starts = events.iter().map(|event| event.split('.').next().unwrap().into());
    Ok(events.iter().cloned().chain(starts).unique().collect())
}
