//! LTL by the tableau of Lichtenstein and Pnueli, CTL by fixed points, and progress.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::{Graph, connect};
use super::labels::matches;
use super::product::{Product, plain};
use crate::syntax::*;

struct Tableau<'a> {
    graph: &'a Graph<'a>,
    /// The subformulas with a temporal operator on top.
    temporal: Vec<&'a Formula>,
}

/// The event that led here, and a bit for each temporal subformula that guesses what it asks of the next position.
type Position<'a> = (&'a str, u32);

impl Tableau<'_> {
    fn is_true(&self, formula: &Formula, vertex: usize, position: Position) -> bool {
        let now = |inner| self.is_true(inner, vertex, position);
        let next =
            || position.1 >> self.temporal.iter().position(|other| std::ptr::eq(*other, formula)).unwrap() & 1 == 1;
        match formula {
            Formula::Happened(labels) => matches(position.0, labels),
            Formula::Unary("!", p) => !now(p),
            Formula::Unary("X", _) => next(),
            Formula::Unary("[]", p) => now(p) && next(),
            Formula::Unary("<>", p) => now(p) || next(),
            Formula::Binary(p, "U" | "W", q) => now(q) || now(p) && next(),
            Formula::Binary(p, "R", q) => now(q) && (now(p) || next()),
            Formula::Binary(p, operator, q) => connect(now(p), operator, now(q)),
            _ => self.graph.is_true(formula, vertex, &[]),
        }
    }

    /// The guess at the position before that this one bears out.
    fn confirmed(&self, vertex: usize, position: Position) -> u32 {
        let asked = self.temporal.iter().map(|&formula| if let Formula::Unary("X", p) = formula { p } else { formula });
        asked.zip(0..).map(|(formula, bit)| u32::from(self.is_true(formula, vertex, position)) << bit).sum()
    }

    /// Whether the formula's value here does not rest on a promise. Each must do so infinitely often.
    fn is_settled(&self, formula: &Formula, vertex: usize, position: Position) -> bool {
        let now = |inner| self.is_true(inner, vertex, position);
        match formula {
            Formula::Unary("<>", q) | Formula::Binary(_, "U", q) => !now(formula) || now(q),
            Formula::Unary("[]", q) | Formula::Binary(_, "R", q) => now(formula) || !now(q),
            Formula::Binary(p, "W", q) => now(formula) || !now(p) && !now(q),
            _ => true,
        }
    }
}

pub fn breaks_ltl(graph: &Graph, formula: &Formula, fairness: &Fairness) -> Option<bool> {
    let mut temporal = formula.subformulas();
    temporal.retain(|formula| {
        matches!(formula, Formula::Unary("X" | "[]" | "<>", _) | Formula::Binary(_, "U" | "W" | "R", _))
    });
    let guesses = 0..1 << temporal.len();
    let tableau = Tableau { graph, temporal };
    let first = guesses.clone().map(|guess| ("", guess)).filter(|&position| !tableau.is_true(formula, 0, position));
    let mut confirmed = FxHashMap::default();
    let product = Product::new(graph, first.collect(), |&(_, guess), edge| {
        let positions = guesses.clone().map(|guess| (edge.event.as_str(), guess));
        let all = confirmed
            .entry(edge)
            .or_insert_with(|| positions.clone().map(|next| tableau.confirmed(edge.to, next)).collect_vec());
        positions.filter(|next| all[next.1 as usize] == guess).collect()
    });
    let settled = |formula| product.select(|vertex, &position| tableau.is_settled(formula, vertex, position));
    let recurring = tableau.temporal.iter().map(|formula| settled(formula)).collect_vec();
    product.conclude(product.has_fair_cycle(&product.select(|_, _| true), &recurring, fairness))
}

/// The formula's truth in each state of a complete graph.
pub fn ctl(graph: &Graph, formula: &Formula) -> Vec<bool> {
    let size = graph.vertices.len();
    let next = |operator: Name, set: &[bool], vertex: usize| {
        let mut after =
            graph.vertices[vertex].edges.iter().filter(|edge| !edge.event.is_empty()).map(|edge| set[edge.to]);
        if operator.starts_with('A') { after.all(|truth| truth) } else { after.any(|truth| truth) }
    };
    let fixed_point = |start: bool, step: &dyn Fn(&[bool], usize) -> bool| {
        let mut set = vec![start; size];
        loop {
            let new = (0..size).map(|vertex| step(&set, vertex)).collect_vec();
            if new == set {
                return set;
            }
            set = new;
        }
    };
    let until = |p: Vec<bool>, operator, q: Vec<bool>| {
        fixed_point(false, &|set, vertex| {
            q[vertex] || p[vertex] && !graph.has_ended(vertex) && next(operator, set, vertex)
        })
    };
    match formula {
        Formula::Unary("!", p) => ctl(graph, p).iter().map(|truth| !truth).collect(),
        Formula::Unary(operator @ ("AX" | "EX"), p) => {
            let p = ctl(graph, p);
            (0..size).map(|vertex| next(operator, &p, vertex)).collect()
        }
        Formula::Unary(operator @ ("AG" | "EG"), p) => {
            let p = ctl(graph, p);
            fixed_point(true, &|set, vertex| p[vertex] && (graph.has_ended(vertex) || next(operator, set, vertex)))
        }
        Formula::Unary(operator @ ("AF" | "EF"), q) => until(vec![true; size], operator, ctl(graph, q)),
        Formula::Binary(p, operator @ ("AU" | "EU"), q) => until(ctl(graph, p), operator, ctl(graph, q)),
        Formula::Binary(p, operator, q) => {
            ctl(graph, p).iter().zip(ctl(graph, q)).map(|(&p, q)| connect(p, operator, q)).collect()
        }
        _ => (0..size).map(|vertex| graph.is_true(formula, vertex, &[])).collect(),
    }
}

/// The events of each terminal component of a complete graph.
pub fn terminal_events(graph: &Graph) -> Vec<Vec<Label>> {
    let product = plain(graph);
    let mut all = Vec::new();
    for component in product.components(&product.select(|_, _| true)) {
        let edges = component.iter().flat_map(|&node| &product.edges[node]);
        if edges.clone().all(|(_, to)| component.contains(to)) {
            all.push(edges.map(|(edge, _)| edge.event.clone()).collect());
        }
    }
    all
}
