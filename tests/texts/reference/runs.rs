//! Searches for runs of a given shape: intervals, patterns and bounds. `None` means that a limit came first.

use itertools::Itertools;

use super::graph::Graph;
use super::labels::matches;
use super::product::Product;
use crate::syntax::*;

/// How far a sum of counts that can rise and fall is followed beyond where it matters.
const SLACK: i64 = 4;

/// How a run goes on after the intervals that end in an event.
#[derive(Clone, Copy)]
pub enum Finish<'a> {
    Anywhere,
    End,
    Forever(&'a Fairness),
}

/// A comparison with counts, and a value of theirs beyond which its truth no longer depends on the state.
struct Tally<'a> {
    comparison: &'a Comparison,
    cap: i64,
    is_monotone: bool,
}

fn tallies<'a>(graph: &Graph, interval: &'a Interval) -> Vec<Tally<'a>> {
    let mut all = Vec::new();
    for formula in interval.condition.iter().flat_map(Formula::subformulas) {
        let Formula::Compare(comparison) = formula else { continue };
        let gains = graph.system.root.alphabet.iter().map(|event| graph.gain(&comparison.sum, event).signum());
        let directions = gains.filter(|&sign| sign != 0).unique().count();
        if directions > 0 {
            let rest =
                (0..graph.vertices.len()).map(|vertex| graph.level(&comparison.sum, vertex) - comparison.constant);
            all.push(Tally { comparison, cap: rest.map(i64::abs).max().unwrap() + 1, is_monotone: directions == 1 });
        }
    }
    all
}

/// Whether some run begins with the intervals, and then goes on as `last` and `finish` say.
pub fn has_run(graph: &Graph, intervals: &[Interval], last: &Interval, finish: Finish) -> Option<bool> {
    let all = intervals.iter().chain([last]).map(|interval| (interval, tallies(graph, interval))).collect_vec();
    let is_met = |stage: usize, vertex, counts: &[i64]| {
        let (interval, tallies) = &all[stage];
        let counts = tallies.iter().map(|tally| tally.comparison).zip(counts.iter().copied()).collect_vec();
        interval.condition.as_ref().is_none_or(|condition| graph.is_true(condition, vertex, &counts))
    };
    // The interval, its counts, and whether the latest step was one of those that must recur.
    let enter = |stage: usize| (stage, vec![0; all[stage].1.len()], false);
    let mut is_cut = false;
    let mut product = Product::new(graph, vec![enter(0)], |&(stage, ref counts, _), edge| {
        let (interval, tallies) = &all[stage];
        let mut next = Vec::new();
        if edge.event.is_empty() {
            return next;
        }
        let mut counts = counts.clone();
        for (count, tally) in counts.iter_mut().zip(tallies) {
            *count += graph.gain(&tally.comparison.sum, &edge.event);
            if tally.is_monotone {
                *count = (*count).clamp(-tally.cap, tally.cap);
            } else if count.abs() > tally.cap + SLACK {
                is_cut = true;
                return next;
            }
        }
        let is_listed = matches(&edge.event, &interval.labels);
        if stage < intervals.len() && is_listed && is_met(stage, edge.to, &counts) {
            next.push(enter(stage + 1));
        }
        if !matches(&edge.event, &interval.without) {
            next.push((stage, counts, is_listed && stage == intervals.len()));
        }
        next
    });
    product.is_complete &= !is_cut;
    let met = product.select(|vertex, (stage, counts, _)| *stage == intervals.len() && is_met(*stage, vertex, counts));
    product.conclude(match finish {
        Finish::Anywhere => !met.is_empty(),
        Finish::End => met.iter().any(|&node| graph.has_ended(product.nodes[node].0)),
        Finish::Forever(fairness) => {
            let recurring = product.select(|_, &(_, _, is_listed)| is_listed || last.labels.is_empty());
            product.has_fair_cycle(&met, &[recurring], fairness)
        }
    })
}

/// What a pattern has seen of one scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Seen {
    Outside,
    Fine(i64),
    /// An event must still come.
    Owing,
    Answered,
    Broken,
    /// The scope has closed while it was owing or broken.
    Closed,
}

fn advance(pattern: &Pattern, seen: Seen, event: &str) -> Seen {
    let is = |labels| matches(event, labels);
    match (pattern, seen) {
        (Pattern::Never(a), _) if is(a) => Seen::Broken,
        (Pattern::Eventually(a), _) if is(a) => Seen::Fine(0),
        (Pattern::AtMost(a, most), Seen::Fine(times)) if is(a) && times == *most => Seen::Broken,
        (Pattern::AtMost(a, _), Seen::Fine(times)) if is(a) => Seen::Fine(times + 1),
        (Pattern::Precedes(_, b), Seen::Fine(0)) if is(b) => Seen::Broken,
        (Pattern::Precedes(a, _), Seen::Fine(0)) if is(a) => Seen::Fine(1),
        (Pattern::LeadsTo(_, b), Seen::Owing) if is(b) => Seen::Answered,
        (Pattern::Alternates(a, _), Seen::Fine(0)) if is(a) => Seen::Fine(1),
        (Pattern::Alternates(_, b), Seen::Fine(1)) if is(b) => Seen::Fine(0),
        (Pattern::Alternates(a, b), _) if is(a) || is(b) => Seen::Broken,
        _ => seen,
    }
}

pub fn breaks_pattern(graph: &Graph, pattern: &Pattern, scope: &Scope, fairness: &Fairness) -> Option<bool> {
    let none = &Vec::new();
    let (opening, closing) = match scope {
        Scope::Global => (none, none),
        Scope::Before(r) | Scope::Until(r) => (none, r),
        Scope::After(q) => (q, none),
        Scope::Between(q, r) | Scope::AfterUntil(q, r) => (q, r),
    };
    let opened = if let Pattern::Eventually(_) = pattern { Seen::Owing } else { Seen::Fine(0) };
    let first = if opening.is_empty() { opened } else { Seen::Outside };
    let product = Product::new(graph, vec![first], |&seen, edge| match seen {
        Seen::Outside if !matches(&edge.event, opening) => vec![seen],
        Seen::Outside if matches!(scope, Scope::After(_)) => vec![opened],
        Seen::Outside => vec![seen, opened],
        Seen::Owing | Seen::Broken if matches(&edge.event, closing) => vec![Seen::Closed],
        Seen::Closed | Seen::Answered => Vec::new(),
        _ if matches(&edge.event, closing) => Vec::new(),
        // Any one A may be the one that is never answered.
        Seen::Fine(_) if matches!(pattern, Pattern::LeadsTo(a, _) if matches(&edge.event, a)) => {
            vec![seen, Seen::Owing]
        }
        _ => vec![advance(pattern, seen, &edge.event)],
    });
    let nodes = |wanted| product.select(|_, &seen| seen == wanted);
    let must_close = matches!(scope, Scope::Before(_) | Scope::Between(..));
    let is_broken_while_open =
        || !nodes(Seen::Broken).is_empty() || product.has_fair_cycle(&nodes(Seen::Owing), &[], fairness);
    product.conclude(!nodes(Seen::Closed).is_empty() || !must_close && is_broken_while_open())
}

/// The greatest value of a sum, which is `i64::MAX` if there is none, and `None` if no run has such a stretch.
/// If the graph is not complete, there may be greater ones.
pub fn greatest(graph: &Graph, sum: &Sum, stretch: &Option<Stretch>, only_completed: bool) -> Option<i64> {
    let mut best = vec![None; graph.vertices.len()];
    let mut closing: &[Label] = &[];
    match stretch {
        None => best[0] = Some(0),
        Some((from, to)) => {
            closing = to;
            for edge in graph.vertices.iter().flat_map(|vertex| &vertex.edges).filter(|edge| matches(&edge.event, from))
            {
                best[edge.to] = Some(0);
            }
        }
    }
    let mut edges = Vec::new();
    for (from, vertex) in graph.vertices.iter().enumerate() {
        let inside = vertex.edges.iter().filter(|edge| !matches(&edge.event, closing));
        edges.extend(inside.map(|edge| (from, graph.gain(sum, &edge.event), edge.to)));
    }
    // Bellman and Ford: what still improves after a round for each vertex lies behind a cycle that gains.
    for round in 0.. {
        let mut has_changed = false;
        for &(from, gain, to) in &edges {
            let value = best[from].map(|value: i64| if value == i64::MAX { value } else { value + gain });
            if value > best[to] {
                best[to] = if round > graph.vertices.len() { Some(i64::MAX) } else { value };
                has_changed = true;
            }
        }
        if !has_changed {
            break;
        }
    }
    let can_close = |&vertex: &usize| graph.vertices[vertex].enabled.iter().any(|event| matches(event, closing));
    let ends = (0..best.len()).filter(|vertex| stretch.is_none() || !only_completed || can_close(vertex));
    ends.filter_map(|end| best[end].map(|value| if value == i64::MAX { value } else { value + graph.level(sum, end) }))
        .max()
}
