//! Small nets and formulas, their text, and what they mean. It shares no code with the product.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

const MOST_STATES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Input,
    Output,
    Inhibitor,
    Read,
    Reset,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub id: &'static str,
    pub name: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub node: Node,
    pub tokens: i64,
    pub capacity: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Transition {
    pub node: Node,
    pub priority: u8,
    /// Each with its place and its weight.
    pub arcs: Vec<(Kind, usize, i64)>,
}

#[derive(Clone, Debug)]
pub struct Net {
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    /// The arcs are on a page of their own, and reach the places through references.
    pub is_paged: bool,
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\n', "&#10;")
}

impl Node {
    fn element(&self, tag: &str, inside: &str) -> String {
        let name = self.name.map_or(String::new(), |name| format!("<name><text>{}</text></name>", escaped(name)));
        format!("<{tag} id=\"{}\">{name}{inside}</{tag}>\n", escaped(self.id))
    }
}

impl Net {
    pub fn pnml(&self) -> String {
        let (mut nodes, mut arcs) = (String::new(), String::new());
        for (index, place) in self.places.iter().enumerate() {
            let capacity =
                place.capacity.map_or(String::new(), |most| format!("<capacity><text>{most}</text></capacity>"));
            let labels = format!("<initialMarking><text>{}</text></initialMarking>{capacity}", place.tokens);
            nodes += &place.node.element("place", &labels);
            if self.is_paged {
                arcs += &format!("<referencePlace id=\"ref{index}\" ref=\"{}\"/>\n", escaped(place.node.id));
            }
        }
        for transition in &self.transitions {
            let priority = format!("<priority><value>{}</value></priority>", transition.priority);
            nodes += &transition.node.element("transition", if transition.priority > 0 { &priority } else { "" });
            for &(kind, place, weight) in &transition.arcs {
                let place = if self.is_paged { format!("ref{place}") } else { escaped(self.places[place].node.id) };
                let own = escaped(transition.node.id);
                let (source, target) = if kind == Kind::Output { (own, place) } else { (place, own) };
                let kind =
                    if matches!(kind, Kind::Input | Kind::Output) { "normal".into() } else { format!("{kind:?}") };
                arcs += &format!(
                    "<arc id=\"a\" source=\"{source}\" target=\"{target}\"><type value=\"{}\"/>\
                     <inscription><text>{weight}</text></inscription></arc>\n",
                    kind.to_lowercase()
                );
            }
        }
        let body = if self.is_paged { format!("<page id=\"g\">{arcs}</page>{nodes}") } else { nodes + &arcs };
        format!("<pnml><net id=\"net\">\n{body}</net></pnml>")
    }

    /// The marking after the transition, priority aside.
    fn fire(&self, transition: &Transition, before: &[i64]) -> Option<Vec<i64>> {
        let arcs = |wanted| transition.arcs.iter().filter(move |arc| arc.0 == wanted).map(|arc| (arc.1, arc.2));
        let mut after = before.to_vec();
        arcs(Kind::Input).for_each(|(place, weight)| after[place] -= weight);
        let is_allowed = after.iter().all(|&tokens| tokens >= 0)
            && arcs(Kind::Read).all(|(place, weight)| before[place] >= weight)
            && arcs(Kind::Inhibitor).all(|(place, weight)| before[place] < weight);
        arcs(Kind::Reset).for_each(|(place, _)| after[place] = 0);
        arcs(Kind::Output).for_each(|(place, weight)| after[place] += weight);
        let fits =
            self.places.iter().zip(&after).all(|(place, &tokens)| place.capacity.is_none_or(|most| tokens <= most));
        (is_allowed && fits).then_some(after)
    }

    pub fn graph(&self) -> Option<Graph> {
        Graph::new(self.places.iter().map(|place| place.tokens).collect(), |marking| {
            let fired = |(index, transition)| Some((index, self.fire(transition, marking)?));
            let possible = self.transitions.iter().enumerate().filter_map(fired);
            possible.max_set_by_key(|&(index, _)| self.transitions[index].priority)
        })
    }
}

pub struct Graph {
    pub markings: Vec<Vec<i64>>,
    /// From each marking: the transition, and the marking that it leads to.
    pub steps: Vec<Vec<(usize, usize)>>,
}

#[derive(Clone, Debug)]
pub enum Number {
    Constant(i64),
    Tokens(Vec<usize>),
    Sum(Vec<Number>),
    Difference(Vec<Number>),
    Product(i64, Box<Number>),
    Quotient(Vec<usize>, i64),
}

/// In CTL. `true` is "on all paths".
#[derive(Clone, Debug)]
pub enum Formula {
    Compare(&'static str, Number, Number),
    Fireable(Vec<usize>),
    Deadlock,
    Not(Box<Formula>),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Next(bool, Box<Formula>),
    Finally(bool, Box<Formula>),
    Globally(bool, Box<Formula>),
    Until(bool, Box<Formula>, Box<Formula>),
}

/// The ids of a net's places and of its transitions.
pub struct Ids(pub Vec<String>, pub Vec<String>);

pub fn tag(name: &str, inside: impl AsRef<str>) -> String {
    format!("<{name}>{}</{name}>", inside.as_ref())
}

impl Ids {
    pub fn places(&self, places: &[usize]) -> String {
        places.iter().map(|&place| tag("place", escaped(&self.0[place]))).collect()
    }

    fn number(&self, number: &Number) -> String {
        let all = |parts: &[Number]| parts.iter().map(|part| self.number(part)).collect::<String>();
        match number {
            Number::Constant(value) => tag("integer-constant", value.to_string()),
            Number::Tokens(places) => tag("tokens-count", self.places(places)),
            Number::Sum(parts) => tag("integer-sum", all(parts)),
            Number::Difference(parts) => tag("integer-difference", all(parts)),
            Number::Product(factor, inner) => tag("integer-product", all(&[*inner.clone(), Number::Constant(*factor)])),
            Number::Quotient(places, divisor) => {
                tag("integer-division", all(&[Number::Tokens(places.clone()), Number::Constant(*divisor)]))
            }
        }
    }

    /// Without its path quantifiers, unless `is_quantified`.
    pub fn formula(&self, formula: &Formula, is_quantified: bool) -> String {
        let inner = |part| self.formula(part, is_quantified);
        let (all, path) = match formula {
            Formula::Compare(how, left, right) => {
                return tag(&format!("integer-{how}"), self.number(left) + &self.number(right));
            }
            Formula::Fireable(some) => {
                return tag("is-fireable", some.iter().map(|&one| tag("transition", escaped(&self.1[one]))).join(""));
            }
            Formula::Deadlock => return "<deadlock/>".into(),
            Formula::Not(part) => return tag("negation", inner(part)),
            Formula::And(parts) => return tag("conjunction", parts.iter().map(inner).join("")),
            Formula::Or(parts) => return tag("disjunction", parts.iter().map(inner).join("")),
            Formula::Next(all, part) => (all, tag("next", inner(part))),
            Formula::Finally(all, part) => (all, tag("finally", inner(part))),
            Formula::Globally(all, part) => (all, tag("globally", inner(part))),
            Formula::Until(all, before, reach) => {
                (all, tag("until", tag("before", inner(before)) + &tag("reach", inner(reach))))
            }
        };
        if is_quantified { tag(if *all { "all-paths" } else { "exists-path" }, path) } else { path }
    }
}

impl Number {
    pub fn value(&self, marking: &[i64]) -> i64 {
        match self {
            Self::Constant(value) => *value,
            Self::Tokens(places) => places.iter().map(|&place| marking[place]).sum(),
            Self::Sum(parts) => parts.iter().map(|part| part.value(marking)).sum(),
            Self::Difference(parts) => parts.iter().map(|part| part.value(marking)).reduce(|a, b| a - b).unwrap(),
            Self::Product(factor, inner) => factor * inner.value(marking),
            Self::Quotient(places, divisor) => Self::Tokens(places.clone()).value(marking) / divisor,
        }
    }
}

impl Graph {
    /// `None` if it is large.
    pub fn new(initial: Vec<i64>, successors: impl Fn(&[i64]) -> Vec<(usize, Vec<i64>)>) -> Option<Self> {
        let mut numbers = HashMap::from([(initial.clone(), 0)]);
        let mut graph = Self { markings: vec![initial], steps: Vec::new() };
        while let Some(marking) = graph.markings.get(graph.steps.len()) {
            let steps = successors(marking).into_iter().map(|(transition, next)| {
                let number = numbers.entry(next.clone()).or_insert_with(|| {
                    graph.markings.push(next);
                    graph.markings.len() - 1
                });
                (transition, *number)
            });
            let steps = steps.collect();
            graph.steps.push(steps);
            if graph.markings.len() > MOST_STATES {
                return None;
            }
        }
        Some(graph)
    }

    /// The markings in which the formula is true. With `stutters`, a stuck marking is its own next one, as in LTL.
    pub fn states(&self, formula: &Formula, stutters: bool) -> BTreeSet<usize> {
        let those = |test: &dyn Fn(usize) -> bool| (0..self.markings.len()).filter(|&state| test(state)).collect();
        let inner = |part| self.states(part, stutters);
        let next = |all: bool, state: usize, set: &BTreeSet<usize>, stutters: bool| match &self.steps[state][..] {
            [] if stutters => set.contains(&state),
            steps if all => steps.iter().all(|(_, to)| set.contains(to)),
            steps => steps.iter().any(|(_, to)| set.contains(to)),
        };
        let until = |all: bool, before: BTreeSet<usize>, mut reached: BTreeSet<usize>| loop {
            let size = reached.len();
            for &state in before.iter().rev() {
                if next(all, state, &reached, true) {
                    reached.insert(state);
                }
            }
            if reached.len() == size {
                return reached;
            }
        };
        let outside = |set: BTreeSet<usize>| those(&|state| !set.contains(&state));
        match formula {
            Formula::Compare(how, left, right) => those(&|state| {
                let order = left.value(&self.markings[state]).cmp(&right.value(&self.markings[state]));
                [["lt", "le", "ne"], ["eq", "le", "ge"], ["gt", "ge", "ne"]][(order as i8 + 1) as usize].contains(how)
            }),
            Formula::Fireable(some) => those(&|state| self.steps[state].iter().any(|(one, _)| some.contains(one))),
            Formula::Deadlock => those(&|state| self.steps[state].is_empty()),
            Formula::Not(part) => outside(inner(part)),
            Formula::And(parts) => parts.iter().fold(those(&|_| true), |set, part| &set & &inner(part)),
            Formula::Or(parts) => parts.iter().flat_map(inner).collect(),
            Formula::Next(all, part) => {
                let set = inner(part);
                those(&|state| next(*all, state, &set, stutters))
            }
            Formula::Finally(all, part) => until(*all, those(&|_| true), inner(part)),
            Formula::Globally(all, part) => outside(until(!all, those(&|_| true), outside(inner(part)))),
            Formula::Until(all, before, reach) => until(*all, inner(before), inner(reach)),
        }
    }
}
