//! A branch of a program with names and comments: all that a file format needs.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::linearise::Branch;
use crate::kernel::encode::{Encoding, Names};
use crate::kernel::ilp::{Literal, Meaning, NO_BOUND, Origin, Var, View};

/// CBC reads no name longer than 100 characters, and its MPS reader no long lines.
const LONGEST_NAME: usize = 60;
const LONGEST_COMMENT: usize = 200;

pub struct NamedColumn {
    pub name: String,
    pub lower: Option<i64>,
    pub upper: Option<i64>,
    pub is_integer: bool,
}

#[derive(Clone, Copy)]
pub enum Sense {
    Equal,
    AtMost,
    AtLeast,
}

impl Sense {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::AtMost => "<=",
            Self::AtLeast => ">=",
        }
    }
}

/// The kinds of constraint. A row's name begins with its kind, but for `whole`.
pub const ORIGINS: [&str; 12] = [
    "initial", "flow", "sync", "transfer", "step", "product", "cycle", "fair", "property", "define", "refine", "whole",
];

/// What to call a row, and what to say of the block that it is in.
pub struct Label {
    pub origin: &'static str,
    name: String,
    pub block: String,
}

impl Label {
    fn plain(origin: &'static str, block: &str) -> Self {
        Self { origin, name: origin.into(), block: block.into() }
    }
}

pub struct NamedClause {
    /// Sorted.
    pub literals: Vec<Literal>,
    pub label: Label,
}

pub struct NamedRow {
    pub origin: &'static str,
    /// Set on the first row of a block.
    pub comment: Option<String>,
    pub name: String,
    /// Never empty: readers reject a row without terms.
    pub terms: Vec<(usize, i128)>,
    pub sense: Sense,
    pub rhs: i128,
}

#[derive(Default)]
pub struct Milp {
    /// Never empty once it is linear.
    pub objective: Vec<(usize, i128)>,
    pub is_maximum: bool,
    pub columns: Vec<NamedColumn>,
    pub rows: Vec<NamedRow>,
    /// None once it is linear.
    pub clauses: Vec<NamedClause>,
    /// The columns that a row makes whole.
    defined: FxHashSet<usize>,
    /// How often each name has been handed out, by its hash. Two that collide merely get numbers.
    taken: FxHashMap<u64, usize>,
    block: String,
    /// By variable, its column.
    positions: Vec<Option<usize>>,
    one: Option<usize>,
}

/// Text as one harmless line of ASCII.
pub fn comment(text: &str) -> String {
    text.chars()
        .map(|letter| {
            if letter.is_ascii_graphic() {
                letter
            } else if letter.is_whitespace() {
                ' '
            } else {
                '?'
            }
        })
        .take(LONGEST_COMMENT)
        .collect()
}

/// Text as a name that every format allows after a prefix.
pub fn legal(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for word in
        text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.').filter(|word| !word.is_empty())
    {
        name.extend([word, "_"]);
    }
    name.truncate(LONGEST_NAME);
    name.truncate(name.trim_end_matches('_').len());
    name
}

impl Milp {
    pub fn new(encoding: &Encoding, branch: &Branch) -> Self {
        let program = &encoding.program;
        let names = Names::new(&encoding.incidence);
        let part = |number: u32| {
            if encoding.segments.len() > 1 || !encoding.failing_event.is_empty() {
                number.to_string()
            } else {
                String::new()
            }
        };
        let mut milp = Self::default();
        milp.taken.reserve(2 * (program.columns.len() + program.rows.len()));
        let mut events = Vec::new();
        for (index, column) in program.columns.iter().enumerate() {
            let name = match column.meaning {
                Meaning::Constant => None,
                Meaning::Tokens { point: 0, place } => {
                    let word = if encoding.incidence.owner_of(place as usize).is_some() { "copies" } else { "initial" };
                    Some(format!("{word} {}", names.place(place as usize)))
                }
                Meaning::Tokens { point, place } => Some(format!("at{} {}", part(point), names.place(place as usize))),
                Meaning::Flow { segment, flow } if flow as usize >= encoding.incidence.event_count() => {
                    let word = if encoding.incidence.is_transfer(flow as usize) { "moved" } else { "arc" };
                    Some(format!("{word}{} {}", part(segment + 1), names.flow(flow as usize)))
                }
                Meaning::Flow { segment, flow } => {
                    events.push((milp.columns.len(), 1));
                    Some(format!("count{} {}", part(segment + 1), names.flow(flow as usize)))
                }
                Meaning::FailingMove { .. } => Some("last move".into()),
                Meaning::Sum => Some("sum".into()),
                Meaning::Gate => Some("case".into()),
            };
            let bound = |view: View| Some(branch.lower[view.index()]).filter(|&bound| bound != NO_BOUND);
            let view = View::of(Var::new(index));
            let position = name.map(|name| milp.column(&name, bound(view), bound(-view).map(|bound| -bound)));
            milp.positions.push(position);
        }
        for row in program.rows.iter().filter(|row| row.origin != Origin::Derived) {
            let is_idle = row.terms.is_empty() && (row.rhs == 0 || (row.rhs > 0 && !row.is_equation));
            if !is_idle {
                let terms = row
                    .terms
                    .iter()
                    .filter_map(|&(var, weight)| Some((milp.positions[var.index()]?, weight.into())))
                    .collect();
                milp.row(
                    &describe(row.origin, encoding, &names, &part),
                    terms,
                    if row.is_equation { Sense::Equal } else { Sense::AtMost },
                    row.rhs.into(),
                );
            }
        }
        for (literals, origin) in &branch.clauses {
            milp.clauses
                .push(NamedClause { literals: literals.clone(), label: describe(*origin, encoding, &names, &part) });
        }
        milp.defined = program.rows.iter().filter_map(|row| milp.positions[row.defines?.index()]).collect();
        milp.is_maximum = encoding.objective.is_some();
        milp.objective = match encoding.objective {
            Some(sum) => milp
                .term(sum.view, sum.scale.into())
                .into_iter()
                .chain((sum.offset != 0).then(|| (milp.one(), sum.offset)))
                .collect(),
            None => events,
        };
        milp
    }

    /// The program of a check that no run can fit.
    pub fn infeasible() -> Self {
        let clause = NamedClause { literals: Vec::new(), label: Label::plain("property", "The negated property.") };
        Self { clauses: vec![clause], ..Self::default() }
    }

    /// Turns the clauses into rows, whose literals must all be switchable, and leaves nothing that a reader rejects.
    pub fn make_linear(&mut self) {
        for clause in std::mem::take(&mut self.clauses) {
            self.switch(&clause);
        }
        self.lift_integrality();
        if self.objective.is_empty() {
            self.objective = vec![(self.one(), 0)];
        }
        if self.rows.is_empty() {
            self.row(&Label::plain("property", "The bounds say it all."), Vec::new(), Sense::AtLeast, 0);
        }
    }

    /// GLPK's presolve raises the bounds of unbounded integers for ever if the program is infeasible, but
    /// stops with real columns. So each such column is real, and whole because its row makes it so or
    /// because it equals an integer twin.
    fn lift_integrality(&mut self) {
        for column in 0..self.columns.len() {
            let NamedColumn { ref name, lower, upper, .. } = self.columns[column];
            let (name, is_bounded) = (format!("whole {name}"), lower.and(upper).is_some());
            self.columns[column].is_integer = is_bounded;
            if !is_bounded && !self.defined.contains(&column) {
                let terms = vec![(column, 1), (self.column(&name, lower, upper), -1)];
                let label = Label { name: format!("is {name}"), ..Label::plain("whole", "Counts are whole numbers.") };
                self.row(&label, terms, Sense::Equal, 0);
            }
        }
    }

    /// A number that solvers would round, if there is one. They read every number as a double.
    pub fn inexact_number(&self) -> Option<i128> {
        let bounds = self.columns.iter().flat_map(|column| [column.lower, column.upper]).flatten().map(i128::from);
        let terms = self.rows.iter().flat_map(|row| &row.terms).chain(&self.objective).map(|&(_, weight)| weight);
        let mut numbers = bounds.chain(terms).chain(self.rows.iter().map(|row| row.rhs));
        numbers.find(|number| number.unsigned_abs() >= 1 << f64::MANTISSA_DIGITS)
    }

    fn unique(&mut self, text: &str) -> String {
        let name = legal(text);
        let uses = self.taken.entry(FxBuildHasher.hash_one(&name)).or_default();
        *uses += 1;
        // `legal` never doubles an underscore, so a numbered name clashes with no other.
        if *uses == 1 { name } else { format!("{name}__{uses}") }
    }

    fn column(&mut self, text: &str, lower: Option<i64>, upper: Option<i64>) -> usize {
        let name = self.unique(text);
        self.columns.push(NamedColumn { name, lower, upper, is_integer: true });
        self.columns.len() - 1
    }

    /// A column fixed at 1, for constants where a format has no place for them.
    fn one(&mut self) -> usize {
        let one = self.one.unwrap_or_else(|| self.column("one", Some(1), Some(1)));
        *self.one.insert(one)
    }

    pub fn term(&self, view: View, weight: i128) -> Option<(usize, i128)> {
        Some((self.positions[view.var().index()]?, if view.is_negative() { -weight } else { weight }))
    }

    fn row(&mut self, label: &Label, mut terms: Vec<(usize, i128)>, sense: Sense, mut rhs: i128) {
        if terms.is_empty() {
            terms.push((self.one(), 1));
            rhs += 1;
        }
        let comment = (label.block != self.block).then(|| comment(&label.block));
        self.block.clone_from(&label.block);
        let name = self.unique(&label.name);
        self.rows.push(NamedRow { origin: label.origin, comment, name, terms, sense, rhs });
    }

    /// A literal that asks for one more than the least value is its own indicator. Any other gets a
    /// 0/1 variable that lifts the view to its bound.
    fn switch(&mut self, NamedClause { literals, label }: &NamedClause) {
        let (mut terms, mut rhs) = (Vec::new(), 1);
        for &Literal { view, bound } in literals {
            let column = &self.columns[self.positions[view.var().index()].expect("bounds settle a constant")];
            let least = if view.is_negative() { column.upper.map(|upper| -upper) } else { column.lower };
            let least = least.expect("a literal that can be switched has a least value");
            let is_alone = literals.binary_search_by_key(&-view, |other| other.view).is_err();
            if bound == least + 1 && is_alone {
                terms.extend(self.term(view, 1));
                rhs += i128::from(least);
            } else {
                let switch = self.column("case", Some(0), Some(1));
                let lift = self.term(view, 1).into_iter().chain([(switch, i128::from(least - bound))]).collect();
                self.row(label, lift, Sense::AtLeast, least.into());
                terms.push((switch, 1));
            }
        }
        self.row(label, terms, Sense::AtLeast, rhs);
    }
}

fn describe(origin: Origin, encoding: &Encoding, names: &Names, part: &dyn Fn(u32) -> String) -> Label {
    let incidence = &encoding.incidence;
    let (name, block) = match origin {
        Origin::Balance { segment, place } => {
            let owner = incidence.owner_of(place as usize).map_or("the counters".into(), |owner| names.owner(owner));
            let block = format!("Flow of {owner}: tokens afterwards + flow out - flow in = tokens before.");
            return Label {
                origin: "flow",
                name: format!("flow{} {}", part(segment + 1), names.place(place as usize)),
                block,
            };
        }
        Origin::Synchronisation { segment, choice } => {
            let class = incidence.choices[choice as usize];
            let name = format!(
                "sync{} {} {}",
                part(segment + 1),
                names.owner(incidence.classes[class].owner),
                names.class(class)
            );
            let block = "Between processes: each participant's arcs for an event add up to its count.";
            return Label { name, ..Label::plain("sync", block) };
        }
        Origin::Initial => ("initial", "What the parameters satisfy, and the first values that they decide."),
        Origin::Transfer => ("transfer", "A transfer moves tokens only with its event, and in one step all of them."),
        Origin::Step { .. } => ("step", "A single step, enabled where it is taken."),
        Origin::Product { .. } => ("product", "Processes that are composed agree with their product."),
        Origin::Cycle => ("cycle", "The cycle is not empty and uses nothing up."),
        Origin::Fairness => ("fair", "Fairness: an event is in the cycle, or has an excuse."),
        Origin::Property => ("property", "The negated property."),
        Origin::Definition => ("define", "Names for sums. A bound on one stands with the other bounds."),
        Origin::Refinement | Origin::Derived => {
            ("refine", "Refinements: true of every run, though not of every solution.")
        }
    };
    Label::plain(name, block)
}
