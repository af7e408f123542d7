//! The meaning of each query, worked out in the plainest way on the reference semantics.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use crate::model::trace::Runner;
use crate::model::{
    Condition, Ctl, EventId, EventSet, Fairness, Lasso, Linear, Marking, Network, Paths, Progress, Scenario, Step,
};
use itertools::Itertools;
use petgraph::graph::DiGraph;

/// Runs on which a sum of counts strays further from zero are not followed.
const WINDOW: i128 = 9;
const MOST_POINTS: usize = 5000;
const INFINITE: i128 = 1 << 100;

/// What is reachable, in order of distance.
pub struct Reached<T> {
    pub nodes: Vec<T>,
    pub depths: Vec<usize>,
    pub edges: Vec<Vec<(Step, usize)>>,
}

/// Expands no more than [`MOST_POINTS`] nodes.
fn reach<T: Clone + Eq + Hash>(starts: Vec<T>, successors: impl Fn(&T) -> Vec<(Step, T)>) -> Reached<T> {
    let mut numbers: HashMap<_, _> = starts.iter().cloned().zip(0..).collect();
    let mut graph = Reached { depths: vec![0; starts.len()], nodes: starts, edges: Vec::new() };
    while graph.edges.len() < graph.nodes.len() {
        let from = graph.edges.len();
        let targets = if from < MOST_POINTS { successors(&graph.nodes[from]) } else { Vec::new() };
        let edges = targets.into_iter().map(|(step, target)| {
            let number = numbers.entry(target).or_insert_with_key(|target| {
                graph.nodes.push(target.clone());
                graph.depths.push(graph.depths[from] + 1);
                graph.nodes.len() - 1
            });
            (step, *number)
        });
        let edges = edges.collect();
        graph.edges.push(edges);
    }
    graph
}

/// A state, an interval, and the value of each sum of counts in it.
type Point = (usize, usize, Vec<i128>);

/// What is known of the runs that fit a scenario.
pub struct Fit {
    pub shortest: usize,
    /// The greatest value of the objective; `None` if there is no limit.
    pub greatest: Option<i128>,
    /// Whether every run was followed.
    pub is_complete: bool,
}

pub struct Oracle<'a> {
    pub network: &'a Network,
    pub graph: Reached<Marking>,
}

impl<'a> Oracle<'a> {
    /// `None` if there are too many states.
    pub fn new(network: &'a Network) -> Option<Self> {
        let graph = reach(vec![Marking::initial(network, &[])], |marking| {
            let steps = marking.enabled(network).into_iter().flat_map(|event| marking.steps(network, event));
            let after = |step: Step| {
                let mut next = marking.clone();
                next.apply(network, &step);
                (step, next)
            };
            steps.map(after).collect()
        });
        (graph.nodes.len() < MOST_POINTS).then_some(Self { network, graph })
    }

    pub fn at(&self, state: usize) -> Runner<'a> {
        Runner { marking: self.graph.nodes[state].clone(), ..Runner::new(self.network, &[]) }
    }

    fn holds(&self, condition: &Condition, sums: &[&Linear], (state, _, values): &Point) -> bool {
        let at = self.at(*state);
        let settled = condition.map_atoms(&mut |atom| match atom {
            Condition::NonNegative(sum) => {
                let counted = sums.iter().position(|&known| known == sum).map_or(0, |position| values[position]);
                Condition::constant(counted + sum.value(&at) >= 0)
            }
            _ => Condition::constant(atom.holds(&at)),
        });
        settled == Condition::TRUE
    }

    pub fn fit(&self, scenario: &Scenario, objective: &Linear) -> Option<Fit> {
        let end = scenario.intervals.len();
        let mut conditions: Vec<_> = scenario.intervals.iter().map(|interval| &interval.condition).collect();
        conditions[end - 1] = scenario.lasso.as_ref().map_or(conditions[end - 1], |last| &last.eventually_always);
        let sums_of = |condition: &'_ Condition| -> Vec<Linear> {
            let sums = condition
                .atoms()
                .filter_map(|atom| if let Condition::NonNegative(sum) = atom { Some(sum) } else { None });
            sums.cloned().collect()
        };
        let sums: Vec<_> = conditions.iter().map(|condition| sums_of(condition)).collect();
        let holds = |point: &Point| self.holds(conditions[point.1], &sums[point.1].iter().collect_vec(), point);
        // A point, and those that follow from it without a step.
        let onwards = |point: Point| {
            std::iter::successors(Some(point), |point| {
                let may_stop = point.1 + 1 < end && scenario.intervals[point.1].last.is_none() && holds(point);
                may_stop.then(|| (point.0, point.1 + 1, vec![0; sums[point.1 + 1].len()]))
            })
        };
        let begin = |state, interval| (state, interval, vec![0; sums.get(interval).map_or(0, Vec::len)]);
        let is_cut = std::cell::Cell::new(false);
        let points = reach(onwards(begin(0, 0)).collect(), |(state, position, values)| {
            let Some(interval) = scenario.intervals.get(*position) else { return Vec::new() };
            let mut targets = Vec::new();
            for (step, to) in &self.graph.edges[*state] {
                let weight =
                    |sum: &Linear| sum.counts.iter().find(|term| term.0 == step.event).map_or(0, |term| term.1);
                let values = values.iter().zip(&sums[*position]).map(|(value, sum)| value + i128::from(weight(sum)));
                let next = (*to, *position, values.collect_vec());
                let closes = interval.last.as_ref().is_some_and(|last| last.contains(step.event)) && holds(&next);
                is_cut.set(is_cut.get() || next.2.iter().any(|value| value.abs() > WINDOW));
                let goes_on =
                    !interval.without.contains(step.event) && next.2.iter().all(|value| value.abs() <= WINDOW);
                let arrivals = closes.then(|| begin(*to, position + 1)).into_iter().chain(goes_on.then_some(next));
                targets.extend(arrivals.flat_map(onwards).map(|point| (step.clone(), point)));
            }
            targets
        });
        let is_final = |point: &Point| {
            point.1 == end || point.1 + 1 == end && scenario.intervals[point.1].last.is_none() && holds(point)
        };
        let finals = (0..points.nodes.len()).filter(|&number| is_final(&points.nodes[number])).collect_vec();
        let is_complete = !is_cut.get() && points.nodes.len() < MOST_POINTS;
        if let Some(lasso) = &scenario.lasso {
            let fit = Fit { shortest: usize::MAX, greatest: None, is_complete };
            return self.has_fair_cycle(&points, &finals, lasso).then_some(fit);
        }
        let shortest = points.depths[*finals.first()?];
        let counted = longest_paths(&points, end - 1, objective);
        let value = |&number: &usize| counted[number] + objective.value(&self.at(points.nodes[number].0));
        Some(Fit {
            shortest,
            greatest: finals.iter().map(value).max().filter(|&most| most < INFINITE / 2),
            is_complete,
        })
    }

    fn has_fair_cycle(&self, points: &Reached<Point>, allowed: &[usize], lasso: &Lasso) -> bool {
        components(points, allowed).into_iter().any(|(members, taken)| {
            let actions = self.network.fair_actions();
            let is_enabled = |member: usize, action: &EventSet| {
                self.graph.edges[points.nodes[member].0].iter().any(|(step, _)| action.contains(step.event))
            };
            let untaken = actions.iter().filter(|action| action.iter().all(|event| !taken.contains(&event)));
            let neglected = |member: usize| untaken.clone().filter(|action| is_enabled(member, action)).collect_vec();
            let recurs = |events: &EventSet| events.iter().any(|event| taken.contains(&event));
            let calm = members.iter().copied().filter(|&member| neglected(member).is_empty()).collect_vec();
            let is_always_enabled = |action| members.iter().all(|&member| is_enabled(member, action));
            !taken.is_empty()
                && lasso.recurring.as_ref().is_none_or(recurs)
                && match lasso.fairness {
                    Fairness::None => true,
                    Fairness::Weak => !neglected(members[0]).into_iter().any(is_always_enabled),
                    Fairness::Strong => calm.len() == members.len() || self.has_fair_cycle(points, &calm, lasso),
                }
        })
    }

    pub fn progresses(&self, progress: &Progress) -> bool {
        let everything = (0..self.graph.nodes.len()).collect_vec();
        components(&self.graph, &everything).into_iter().all(|(members, taken)| {
            let happens = |events: &EventSet| events.iter().any(|event| taken.contains(&event));
            members.iter().flat_map(|&member| &self.graph.edges[member]).any(|(_, to)| !members.contains(to))
                || progress.trigger.as_ref().is_some_and(|trigger| !happens(trigger))
                || progress.required.iter().all(happens)
        })
    }

    /// The formula's truth in each state.
    pub fn ctl(&self, formula: &Ctl) -> Vec<bool> {
        let states = 0..self.graph.nodes.len();
        let next = |paths: &Paths, truth: &[bool], state: usize| {
            let mut targets = self.graph.edges[state].iter().map(|&(_, to)| truth[to]);
            if *paths == Paths::All { targets.all(|truth| truth) } else { targets.any(|truth| truth) }
        };
        let ends = |state: usize| self.graph.edges[state].is_empty();
        let fixpoint = |start: bool, rule: &dyn Fn(&[bool], usize) -> bool| {
            let rounds = itertools::iterate(vec![start; states.len()], |truth: &Vec<bool>| {
                states.clone().map(|state| rule(truth, state)).collect()
            });
            rounds.tuple_windows::<(_, _)>().find(|(before, after)| before == after).expect("the rule is monotone").0
        };
        match formula {
            Ctl::State(condition) => states.map(|state| condition.holds(&self.at(state))).collect(),
            Ctl::Not(inner) => self.ctl(inner).into_iter().map(|truth| !truth).collect(),
            Ctl::All(parts) | Ctl::Any(parts) => {
                let (parts, neutral) =
                    (parts.iter().map(|part| self.ctl(part)).collect_vec(), matches!(formula, Ctl::All(_)));
                states.map(|state| parts.iter().all(|part| part[state] == neutral) == neutral).collect()
            }
            Ctl::Next(paths, inner) => {
                let inner = self.ctl(inner);
                states.map(|state| next(paths, &inner, state)).collect()
            }
            Ctl::Eventually(paths, goal) => self.ctl(&Ctl::Until(*paths, Box::new(Ctl::All(Vec::new())), goal.clone())),
            Ctl::Always(paths, inner) => {
                let inner = self.ctl(inner);
                fixpoint(true, &|truth, state| inner[state] && (ends(state) || next(paths, truth, state)))
            }
            Ctl::Until(paths, left, right) => {
                let (left, right) = (self.ctl(left), self.ctl(right));
                fixpoint(false, &|truth, state| {
                    right[state] || left[state] && !ends(state) && next(paths, truth, state)
                })
            }
        }
    }
}

/// The most that the objective's counts in one interval add up to at each point, by Bellman and Ford.
fn longest_paths(points: &Reached<Point>, interval: usize, objective: &Linear) -> Vec<i128> {
    let mut values = points.depths.iter().map(|&depth| if depth == 0 { 0 } else { -INFINITE }).collect_vec();
    for round in 0.. {
        let mut has_changed = false;
        for (from, edges) in points.edges.iter().enumerate() {
            for (step, to) in edges {
                let weight =
                    objective.counts.iter().find(|term| term.0 == step.event && points.nodes[from].1 == interval);
                let value = values[from] + weight.map_or(0, |term| i128::from(term.1));
                if value > values[*to] && values[*to] < INFINITE {
                    values[*to] = if round > values.len() { INFINITE } else { value };
                    has_changed = true;
                }
            }
        }
        if !has_changed {
            break;
        }
    }
    values
}

/// The strongly connected components among some nodes, each with the events inside it.
fn components<T>(graph: &Reached<T>, allowed: &[usize]) -> Vec<(Vec<usize>, BTreeSet<EventId>)> {
    let mut inner = DiGraph::<usize, (), usize>::default();
    let indices: HashMap<_, _> = allowed.iter().map(|&node| (node, inner.add_node(node))).collect();
    for node in allowed {
        inner.extend_with_edges(
            graph.edges[*node].iter().filter_map(|(_, to)| Some((indices[node], *indices.get(to)?))),
        );
    }
    let describe = |members: Vec<_>| {
        let mut members: Vec<usize> = members.into_iter().map(|index| inner[index]).collect();
        members.sort_unstable();
        let edges = members.iter().flat_map(|&member| &graph.edges[member]);
        let taken = edges.filter(|(_, to)| members.binary_search(to).is_ok()).map(|(step, _)| step.event).collect();
        (members, taken)
    };
    petgraph::algo::kosaraju_scc(&inner).into_iter().map(describe).collect()
}
