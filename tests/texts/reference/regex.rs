//! Regular expressions over events, by Antimirov's partial derivatives.

use std::collections::BTreeSet;

use super::graph::Graph;
use super::labels::matches;
use super::product::Product;
use crate::syntax::{Label, Regex};

fn is_nullable(regex: &Regex) -> bool {
    match regex {
        Regex::Empty => true,
        Regex::Any | Regex::Event(_) => false,
        Regex::Then(first, second) => is_nullable(first) && is_nullable(second),
        Regex::Or(left, right) => is_nullable(left) || is_nullable(right),
        Regex::Repeat(inner, sign) => *sign != '+' || is_nullable(inner),
    }
}

/// What may follow the event.
fn derive(regex: &Regex, event: &str) -> Vec<Regex> {
    let then = |first: &Regex, second: Regex| -> Vec<Regex> {
        derive(first, event).into_iter().map(|rest| Regex::Then(Box::new(rest), Box::new(second.clone()))).collect()
    };
    match regex {
        Regex::Any => vec![Regex::Empty],
        Regex::Event(labels) if matches(event, labels) => vec![Regex::Empty],
        Regex::Empty | Regex::Event(_) => Vec::new(),
        Regex::Then(first, second) if is_nullable(first) => {
            [then(first, (**second).clone()), derive(second, event)].concat()
        }
        Regex::Then(first, second) => then(first, (**second).clone()),
        Regex::Or(left, right) => [derive(left, event), derive(right, event)].concat(),
        Regex::Repeat(inner, '?') => derive(inner, event),
        Regex::Repeat(inner, _) => then(inner, Regex::Repeat(inner.clone(), '*')),
    }
}

/// Whether a run breaks `always matches`, or else `never matches`. Each label of the expression has an event in `over`.
pub fn breaks_match(graph: &Graph, regex: &Regex, over: &[Label], is_always: bool) -> Option<bool> {
    let product = Product::new(graph, vec![BTreeSet::from([regex.clone()])], |rests, edge| {
        let is_seen = matches(&edge.event, over);
        vec![if is_seen { rests.iter().flat_map(|rest| derive(rest, &edge.event)).collect() } else { rests.clone() }]
    });
    product.conclude(product.nodes.iter().any(|(vertex, rests)| {
        let is_word = rests.iter().any(is_nullable);
        if is_always { rests.is_empty() || graph.has_ended(*vertex) && !is_word } else { is_word }
    }))
}
