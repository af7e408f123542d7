//! Composites, and the model as a whole.

use itertools::Itertools;

use super::features::Features;
use super::process::{WORDS, Writer, weight};
use super::{Tape, Tapes};
use crate::reference::labels::is_hidden;
use crate::reference::{Unspecified, sample};
use crate::syntax::*;

const PROCESSES: [Name; 4] = ["P", "Q", "S", "T"];

impl Writer<'_> {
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
        let renaming = self.features.weight("renaming", 2);
        let copies = weight(self.features.has("copies") && !self.is_counting(&part), if is_in_target { 8 } else { 2 });
        let prefixes = self.tape.pick(&[vec!["x"], vec!["y"], vec!["x", "y"]]);
        let part = match self.tape.weighted(&[12, renaming, renaming, renaming, copies]) {
            0 => return part,
            1 => Part::Labelled(prefixes, Box::new(part)),
            2 => Part::Shared(prefixes, Box::new(part)),
            3 => Part::Relabelled(Box::new(part), self.relabelling()),
            _ if is_in_target && self.features.take("any") => return Part::Copies(None, Box::new(part)),
            _ if is_in_target && self.text.parameters.is_some() && self.tape.chance(75) => {
                return Part::Copies(Some(self.size(1)), Box::new(part));
            }
            _ => return Part::Copies(Some(Size(None, self.tape.pick(&[2, 2, 2, 3, 1]))), Box::new(part)),
        };
        if self.tape.chance(30) { self.decorate(part, false) } else { part }
    }

    /// Whether it has a counter or copies, which cannot be built into one automaton.
    fn is_counting(&self, part: &Part) -> bool {
        match part {
            Part::Process(..) => false,
            Part::Counter(_) | Part::Channel(_) | Part::Copies(..) => true,
            Part::Composite(name) => {
                let composite = self.text.composites.iter().find(|composite| composite.name == *name).unwrap();
                composite.parts.iter().any(|part| self.is_counting(part))
            }
            Part::Parallel(parts) => parts.iter().any(|part| self.is_counting(part)),
            Part::Labelled(_, part) | Part::Shared(_, part) | Part::Relabelled(part, _) | Part::Forall(part) => {
                self.is_counting(part)
            }
        }
    }

    fn priority(&mut self) -> Option<Priority> {
        (self.features.has("priority") && self.tape.chance(60))
            .then(|| if self.tape.chance(50) { Priority::Low(self.labels()) } else { Priority::High(self.labels()) })
    }

    fn composite(&mut self, name: Name) -> Composite {
        let mut parts = self.parts(true);
        if self.features.has("renaming") && self.tape.chance(20) {
            parts = vec![Part::Relabelled(Box::new(Part::Parallel(parts)), self.relabelling())];
        }
        let mut composite = Composite { modifier: None, name, parts, priority: None, hiding: self.hiding(70) };
        // What is built into one automaton cannot see the rest of the design.
        let is_open =
            ["guards", "variables", "broadcast"].iter().any(|name| self.features.has(name)) && !self.tape.chance(10);
        if !is_open && !composite.parts.iter().any(|part| self.is_counting(part)) {
            let (reduced, determinised) = (
                self.features.weight("modifiers", 4),
                weight(self.features.has("modifiers") && !self.features.has("ends"), 3),
            );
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
    let features = Features::new(&tapes.features);
    fn writer<'a>(tape: &'a [u8], features: Features, text: &'a Text) -> Writer<'a> {
        Writer { tape: Tape(tape.iter()), features, text, states: Vec::new() }
    }
    let mut text = writer(&tapes.declarations[60..], features, &Text::default()).globals();
    for (tape, name) in tapes.processes.iter().zip(PROCESSES) {
        let process = writer(tape, features, &text).process(name);
        text.processes.push(process);
    }
    if features.has("counters") && !tapes.composites.is_empty() {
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
    if features.has("channels") {
        let channel = writer(&tapes.declarations[80..], features, &text).channel();
        add_channel(&mut text, channel, Tape(tapes.declarations[90..].iter()).chance(80))?;
    }
    if ["counters", "weights", "resets"].iter().any(|name| features.has(name)) && !labels.is_empty() {
        let counter = writer(&tapes.declarations[16..], features, &text).counter("Pool", &labels);
        text.counters.push(counter);
        text.target().parts.push(Part::Counter("Pool"));
    }
    Ok(text)
}

/// Adds it to the target, perhaps with a process for the messages that nobody else gets.
fn add_channel(text: &mut Text, channel: Channel, has_sink: bool) -> Result<(), Unspecified> {
    let events = sample(text)?.root.alphabet;
    let mut branches = Vec::new();
    for message in events.iter().filter_map(|event| event.strip_prefix(channel.put)) {
        if !events.contains(&format!("{}{message}", channel.get)) {
            let index = message.trim_start_matches('.').parse().ok().map(|index| Segment::Value(Expr::Number(index)));
            branches.push(Branch::new(
                [Segment::Word(channel.get)].into_iter().chain(index).collect(),
                Body::Local("SINK", None),
            ));
        }
    }
    if has_sink && !branches.is_empty() {
        let (modifier, parameter, locals, extension, relabelling, hiding) = <_>::default();
        let body = Body::Choice(branches);
        text.processes.push(Process {
            modifier,
            name: "SINK",
            parameter,
            body,
            locals,
            extension,
            relabelling,
            hiding,
        });
        text.target().parts.push(Part::Process("SINK", None));
    }
    if events.iter().any(|event| event.starts_with(channel.put)) {
        text.target().parts.push(Part::Channel(channel.name));
        text.channels.push(channel);
    }
    Ok(())
}

/// The target's visible events, and then their first segments.
pub fn labels_of(text: &Text) -> Result<Vec<Label>, Unspecified> {
    let events = sample(text)?.root.alphabet.into_iter().filter(|event| !is_hidden(event)).collect_vec();
    let starts = events.iter().map(|event| event.split('.').next().unwrap().into());
    Ok(events.iter().cloned().chain(starts).unique().collect())
}
