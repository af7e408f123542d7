//! What each kind of component holds, and the steps that it offers.

use itertools::Itertools;

use super::labels::begins;
use super::process::{Arc, Automaton, Indices, Kind, apply};
use crate::syntax::*;

/// The state of one component.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cell {
    At(usize),
    Failed,
    /// The process that stands for the alphabet of `copies(0)`.
    Absent,
    Number(i64),
    /// Oldest first, or sorted if the channel is unordered.
    Messages(Vec<Label>),
}

/// A cell for each component.
pub type State = Vec<Cell>;

pub struct Instance {
    pub name: Name,
    pub prefixes: Vec<Name>,
    pub automaton: Automaton,
    /// Under `minimal`, which may lose its names.
    pub is_minimised: bool,
    pub is_absent: bool,
}

pub enum Component {
    Process(Instance),
    /// With whole events in its clauses, and no parameters.
    Counter(Counter),
    /// With its messages, each of which is empty or begins with a dot.
    Channel(Channel, Vec<Label>),
    /// A parameter, a variable or an element of an array.
    Value {
        name: Label,
        initial: i64,
        last: i64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    writer: usize,
    variable: usize,
    value: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub event: Label,
    pub changes: Vec<(usize, Cell)>,
    pub writes: Vec<Write>,
    /// A value or an index is out of range.
    pub is_faulty: bool,
}

impl Step {
    /// Turns the writes into changes, once all participants have made theirs.
    pub fn write(&mut self) {
        for write in &self.writes {
            if self.writes.iter().any(|other| other.variable == write.variable && other.value != write.value) {
                self.changes.push((write.writer, Cell::Failed));
                self.is_faulty = true;
            }
        }
        if !self.is_faulty {
            self.changes.extend(self.writes.iter().map(|write| (write.variable, Cell::Number(write.value))));
        }
    }

    pub fn after(&self, state: &State) -> State {
        let mut state = state.clone();
        for (component, cell) in &self.changes {
            state[*component] = cell.clone();
        }
        state
    }
}

pub fn initial(components: &[Component]) -> State {
    let cell = |component: &Component| match component {
        Component::Process(process) if process.is_absent => Cell::Absent,
        Component::Process(_) => Cell::At(0),
        Component::Counter(counter) => Cell::Number(counter.initial.1),
        Component::Channel(..) => Cell::Messages(Vec::new()),
        Component::Value { initial, .. } => Cell::Number(*initial),
    };
    components.iter().map(cell).collect()
}

/// The value of a term that is no count, without the `ignored` components.
pub fn term(components: &[Component], ignored: &[usize], term: &Term, state: &State) -> i64 {
    let share = |index: usize| match (term, &components[index], &state[index]) {
        (Term::At(name), Component::Process(process), &Cell::At(local)) => {
            let is_owner = name.owner.is_none_or(|owner| process.name == owner || process.prefixes == [owner]);
            i64::from(is_owner && process.automaton.states[local].names.iter().any(|own| begins(own, &name.state)))
        }
        (Term::Tokens(name), Component::Counter(counter), &Cell::Number(tokens)) if counter.name == *name => tokens,
        (Term::Tokens(name), Component::Channel(channel, _), Cell::Messages(all)) if channel.name == *name => {
            all.len() as i64
        }
        (Term::Value(wanted), Component::Value { name, .. }, &Cell::Number(value)) if name == wanted => value,
        _ => 0,
    };
    (0..components.len()).filter(|index| !ignored.contains(index)).map(share).sum()
}

/// Evaluates in the state before a step. `None` is a value or an index out of range.
struct Reader<'a> {
    components: &'a [Component],
    state: &'a State,
    indices: &'a Indices,
}

impl Reader<'_> {
    fn locate(&self, variable: &Expr) -> Option<usize> {
        let wanted = match variable {
            Expr::Variable(name, Some(index)) => format!("{name}.{}", self.value(index)?),
            _ => variable.to_string(),
        };
        self.components
            .iter()
            .position(|component| matches!(component, Component::Value { name, .. } if *name == wanted))
    }

    fn value(&self, expr: &Expr) -> Option<i64> {
        Some(match expr {
            Expr::Number(number) => *number,
            Expr::Index(name) => self.indices[name],
            Expr::Variable(..) => {
                let Cell::Number(value) = self.state[self.locate(expr)?] else { unreachable!() };
                value
            }
            Expr::Compare(Comparison { sum, relation, constant }) => {
                let terms = sum
                    .iter()
                    .map(|(coefficient, wanted)| coefficient * term(self.components, &[], wanted, self.state));
                apply(terms.sum(), relation, *constant)
            }
            Expr::Not(inner) => (self.value(inner)? == 0).into(),
            Expr::Binary(left, "&&", _) if self.value(left)? == 0 => 0,
            Expr::Binary(left, "||", _) if self.value(left)? != 0 => 1,
            Expr::Binary(left, operator, right) => apply(self.value(left)?, operator, self.value(right)?),
        })
    }

    fn write(&self, writer: usize, (variable, value): &(Expr, Expr)) -> Option<Write> {
        let (variable, value) = (self.locate(variable)?, self.value(value)?);
        let Component::Value { last, .. } = self.components[variable] else { unreachable!() };
        (0..=last).contains(&value).then_some(Write { writer, variable, value })
    }
}

fn take(arc: &Arc, index: usize, components: &[Component], state: &State) -> Option<Step> {
    let to = |cell| Step { event: arc.label.clone(), changes: vec![(index, cell)], ..Step::default() };
    let step = to(arc.to.map_or(Cell::Failed, Cell::At));
    match &arc.kind {
        Kind::Plain => Some(step),
        Kind::Reaction => None,
        Kind::Data { tests, updates, indices } => {
            let reader = Reader { components, state, indices };
            let truths = tests.iter().map(|test| reader.value(test)).collect_vec();
            let writes: Option<Vec<_>> = updates.iter().map(|update| reader.write(index, update)).collect();
            match writes {
                _ if truths.contains(&Some(0)) => None,
                Some(writes) if !truths.contains(&None) => Some(Step { writes, ..step }),
                _ => Some(Step { is_faulty: true, ..to(Cell::Failed) }),
            }
        }
    }
}

fn channel_steps(channel: &Channel, messages: &[Label], held: &[Label]) -> Vec<(Label, Cell)> {
    let mut steps = Vec::new();
    for message in messages.iter().filter(|_| channel.size.is_none_or(|size| held.len() < size)) {
        let mut after = [held, std::slice::from_ref(message)].concat();
        if channel.is_unordered {
            after.sort();
        }
        steps.push((format!("{}{message}", channel.put), Cell::Messages(after)));
    }
    for (position, message) in held.iter().enumerate() {
        let after = Cell::Messages([&held[..position], &held[position + 1..]].concat());
        let get = Some(channel.get).filter(|_| position == 0 || channel.is_unordered);
        steps.extend(get.iter().chain(&channel.lose).map(|label| (format!("{label}{message}"), after.clone())));
    }
    steps
}

impl Component {
    pub fn steps(&self, index: usize, components: &[Component], state: &State) -> Vec<Step> {
        let step = |(event, cell)| Step { event, changes: vec![(index, cell)], ..Step::default() };
        match (self, &state[index]) {
            (Self::Process(process), &Cell::At(local)) => process.automaton.states[local]
                .arcs
                .iter()
                .filter_map(|arc| take(arc, index, components, state))
                .collect(),
            (Self::Counter(counter), &Cell::Number(tokens)) => {
                let offer = |event: &Label| {
                    let (mut up, mut down, mut kept, mut is_allowed) = (0, 0, tokens, true);
                    for (change, _) in counter.clauses.iter().filter(|(_, other)| other == event) {
                        match *change {
                            Change::Up(weight) => up = weight,
                            Change::Down(weight) => down = weight,
                            Change::Zero => is_allowed = tokens == 0,
                            Change::Reset => kept = 0,
                        }
                    }
                    let has_room = up == 0 || counter.max.is_none_or(|max| tokens + up <= max.1);
                    (is_allowed && has_room && tokens >= down)
                        .then(|| step((event.clone(), Cell::Number(kept + up - down))))
                };
                counter.clauses.iter().map(|(_, event)| event).unique().filter_map(offer).collect()
            }
            (Self::Channel(channel, messages), Cell::Messages(held)) => {
                channel_steps(channel, messages, held).into_iter().map(step).collect()
            }
            _ => Vec::new(),
        }
    }
}
