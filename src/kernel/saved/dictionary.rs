//! A name for everything that a proof refers to, which does not depend on how things are numbered.
//!
//! Processes, states and events have the model's names, and most variables and rows are named after
//! them. The others are named by a digest of their parts, in which order plays no part. If two
//! digests ever collide, a true proof may be rejected; no false one is accepted.

use std::ops::Index;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::kernel::encode::{Encoding, Incidence};
use crate::kernel::ilp::{Formula, Literal, Meaning, Origin, Var};
use crate::model::{EventId, Move, Network, PlaceId, StateId};

/// What a number in a proof counts.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Process,
    Place,
    /// The events are the first flows.
    Flow,
    Variable,
    Row,
    Clause,
}

/// Distinct names for the things of one kind.
#[derive(Clone, Default)]
pub struct NameList {
    names: Vec<String>,
    /// The number of each, and how often it has been asked for.
    numbers: FxHashMap<String, (usize, usize)>,
    /// The name stands for the negative of this variable or row. A sum has the sign that makes its
    /// first term positive, and which term is first depends on the numbering.
    is_negated: Vec<bool>,
}

impl NameList {
    fn push(&mut self, mut name: String, is_negated: bool) {
        while let Some((_, uses)) = self.numbers.get_mut(&name) {
            *uses += 1;
            name = format!("{name} ~{uses}");
        }
        self.numbers.insert(name.clone(), (self.names.len(), 1));
        self.names.push(name);
        self.is_negated.push(is_negated);
    }

    pub fn name(&self, number: usize) -> Option<&str> {
        self.names.get(number).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).map(|&(number, _)| number)
    }

    pub fn is_negated(&self, number: usize) -> bool {
        self.is_negated[number]
    }
}

/// FNV-1a, written out since the result is stored and no library promises to keep its own.
fn digest(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A digest with a number folded in, by the finaliser of SplitMix64.
fn mix(digest: u64, number: i64) -> u64 {
    let mut hash = digest.wrapping_add(number.cast_unsigned().wrapping_mul(0x9e37_79b9_7f4a_7c15));
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^ (hash >> 31)
}

fn unordered(parts: impl Iterator<Item = u64>) -> u64 {
    parts.fold(0, u64::wrapping_add)
}

#[derive(Clone, Default)]
pub struct Dictionary {
    lists: [NameList; 6],
    /// By class: its owner and its first event in alphabetical order.
    classes: Vec<String>,
    /// By variable, the digest of its name.
    digests: Vec<u64>,
}

impl Index<Kind> for Dictionary {
    type Output = NameList;

    fn index(&self, kind: Kind) -> &NameList {
        &self.lists[kind as usize]
    }
}

impl Dictionary {
    /// The names of the processes, places and events.
    pub fn new(network: &Network) -> Self {
        let mut dictionary = Self::default();
        for automaton in network.automata() {
            dictionary.push(Kind::Process, automaton.name.clone());
        }
        for place in (0..network.place_count()).map(PlaceId::new) {
            dictionary.push(Kind::Place, network.place_name(place));
        }
        let uses = network.events().iter().map(|event| &event.name).counts();
        for event in network.event_ids() {
            let name = &network.event(event).name;
            let name =
                if uses[name] == 1 { name.clone() } else { format!("{name} #{:x}", dictionary.event(network, event)) };
            dictionary.push(Kind::Flow, name);
        }
        dictionary
    }

    fn push(&mut self, kind: Kind, name: String) {
        self.lists[kind as usize].push(name, false);
    }

    fn name(&self, kind: Kind, number: usize) -> &str {
        &self[kind].names[number]
    }

    /// Tells apart the events that share a name, by what they do.
    fn event(&self, network: &Network, event: EventId) -> u64 {
        let effects = network.event(event).effects.iter().map(|effect| {
            let numbers = [effect.at_least, effect.at_most.unwrap_or(-1), effect.change];
            numbers.into_iter().fold(digest(self.name(Kind::Place, effect.counter.index())), mix)
        });
        let arcs = network.participants(event).iter().flat_map(|participant| {
            let automaton = network.automaton(participant.automaton);
            let state =
                |state: StateId| automaton.states.get(state.index()).map_or(0, |name| digest(name).cast_signed());
            let arcs = network.arcs(participant).iter();
            arcs.map(move |arc| mix(mix(digest(&automaton.name), state(arc.from)), state(arc.to)))
        });
        unordered(effects.chain(arcs))
    }

    /// Adds the names of a program, with those of its partial products and arcs.
    pub fn add_encoding(&mut self, encoding: &Encoding) {
        let incidence = &*encoding.incidence;
        let mut owners: Vec<String> = self[Kind::Process].names.clone();
        for product in &incidence.products {
            let joined = |names: Vec<&str>| names.into_iter().sorted().join(" || ");
            owners
                .push(joined(product.members.iter().map(|member| self.name(Kind::Process, member.index())).collect()));
            for tuple in &product.tuples {
                let places =
                    product.members.iter().zip(tuple).map(|(&id, &state)| incidence.network.place_of(id, state));
                self.push(Kind::Place, joined(places.map(|place| self.name(Kind::Place, place.index())).collect()));
            }
        }
        for class in &incidence.classes {
            let event = class.events.iter().map(|event| self.name(Kind::Flow, event.index())).min();
            self.classes.push(format!("{} in {}", event.unwrap_or_default(), owners[class.owner]));
        }
        for &(event, source) in &incidence.transfers {
            let name =
                format!("{} from {}", self.name(Kind::Flow, event.index()), self.name(Kind::Place, source.index()));
            self.push(Kind::Flow, name);
        }
        for &index in &incidence.choices {
            for &local in &incidence.classes[index].moves {
                self.push(Kind::Flow, self.arc(incidence, index, local));
            }
        }
        self.add_new(encoding, None);
    }

    fn arc(&self, incidence: &Incidence, class: usize, local: Move) -> String {
        let first = incidence.owners[incidence.classes[class].owner].start;
        let state = |state: StateId| {
            if state == StateId::ERROR { "ERROR" } else { self.name(Kind::Place, first + state.index()) }
        };
        format!("{}: {} -> {}", self.classes[class], state(local.from), state(local.to))
    }

    /// Names what the program has gained. What a step of the proof derived is named after that step.
    pub fn add_new(&mut self, encoding: &Encoding, step: Option<usize>) {
        let program = &encoding.program;
        let new_rows = &program.rows[self[Kind::Row].names.len()..];
        self.add_variables(encoding);
        let derived = || format!("step {}", step.unwrap_or_default());
        for row in new_rows {
            let mut is_negated = false;
            let name = match (row.origin, row.defines) {
                (Origin::Derived, _) => derived(),
                (Origin::Balance { segment, place }, _) => {
                    format!("balance@{segment} {}", self.name(Kind::Place, place as usize))
                }
                (Origin::Synchronisation { segment, choice }, _) => {
                    format!("arcs@{segment} {}", self.classes[encoding.incidence.choices[choice as usize]])
                }
                (Origin::Definition, Some(sum)) => {
                    is_negated = self[Kind::Variable].is_negated(sum.index());
                    self.name(Kind::Variable, sum.index()).into()
                }
                _ => format!("row #{:x}", mix(mix(self.terms(&row.terms, 1), row.rhs), row.is_equation.into())),
            };
            self.lists[Kind::Row as usize].push(name, is_negated);
        }
        for clause in &program.clauses[self[Kind::Clause].names.len()..] {
            let name = match clause.origin {
                Origin::Derived => derived(),
                _ => format!("clause #{:x}", unordered(clause.literals.iter().map(|&literal| self.literal(literal)))),
            };
            self.push(Kind::Clause, name);
        }
    }

    fn add_variables(&mut self, encoding: &Encoding) {
        let Encoding { program, incidence, .. } = encoding;
        let new_rows = program.rows[self[Kind::Row].names.len()..].iter();
        let mut definitions = new_rows.filter(|row| row.origin == Origin::Definition);
        let mut gates: Option<FxHashMap<Var, &Formula>> = None;
        for (index, column) in program.columns.iter().enumerate().skip(self.digests.len()) {
            let mut is_negated = false;
            let name = match column.meaning {
                Meaning::Constant => format!("constant {}", column.lower.unwrap_or_default()),
                Meaning::Tokens { point, place } => format!("at@{point} {}", self.name(Kind::Place, place as usize)),
                Meaning::Flow { segment, flow } => format!("count@{segment} {}", self.name(Kind::Flow, flow as usize)),
                Meaning::FailingMove { class, local } => format!("last {}", self.arc(incidence, class as usize, local)),
                Meaning::Sum => {
                    let row = definitions.next().expect("sums are defined in the order of their variables");
                    let parts = &row.terms[..row.terms.len() - 1];
                    let [plain, negated] = [1, -1].map(|sign| self.terms(parts, sign));
                    is_negated = negated < plain;
                    format!("sum #{:x}", plain.min(negated))
                }
                Meaning::Gate => {
                    let gates = gates.get_or_insert_with(|| program.gates().collect());
                    format!("gate #{:x}", self.formula(gates[&Var::new(index)]))
                }
            };
            self.lists[Kind::Variable as usize].push(name, is_negated);
            self.digests.push(digest(self.name(Kind::Variable, index)));
        }
    }

    fn sign(&self, var: Var) -> i64 {
        if self[Kind::Variable].is_negated(var.index()) { -1 } else { 1 }
    }

    fn terms(&self, terms: &[(Var, i64)], sign: i64) -> u64 {
        unordered(terms.iter().map(|&(var, weight)| mix(self.digests[var.index()], sign * self.sign(var) * weight)))
    }

    fn literal(&self, Literal { view, bound }: Literal) -> u64 {
        mix(self.terms(&[(view.var(), 1)], if view.is_negative() { -1 } else { 1 }), bound)
    }

    fn formula(&self, formula: &Formula) -> u64 {
        match formula {
            Formula::Atom(literal) => self.literal(*literal),
            Formula::All(parts) => mix(unordered(parts.iter().map(|part| self.formula(part))), 1),
            Formula::Any(parts) => mix(unordered(parts.iter().map(|part| self.formula(part))), 2),
        }
    }
}
