//! The page of `check --html`.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::graph::{Graph, Usage};
use super::page::{badge, document, figure};
use super::plot::{Plot, Point, Scale, Series};
use super::sequence::{Lane, Sequence};
use super::{net, svg};
use crate::output::report::view::TraceView;
use crate::output::report::{Answer, Report, text, words};

const LONGEST_WHOLE_RUN: usize = 150;
const MOST_WAITERS: usize = 20;

/// A larger graph is no help at a glance.
const LARGEST_GRAPH: usize = 120;

impl Report {
    /// One self-contained page: the verdicts, each run as diagrams, and each answer's explanation.
    pub fn html(&self) -> String {
        let body = html! {
            p.quiet { (text::tally(self)) }
            div.scroll { table #verdicts {
                tr { th { "verdict" } th { "check" } th { "value" } th { "evidence" } }
                @for (index, answer) in self.answers.iter().enumerate() {
                    tr {
                        td { (badge(words::verdict(answer.verdict()))) }
                        td { a href=(format!("#check-{index}")) { (answer.name()) } }
                        td { (answer.value().map(words::value).unwrap_or_default()) }
                        td.quiet { (words::provenance(&answer.outcome)) }
                    }
                }
            } }
            @for (index, answer) in self.answers.iter().enumerate() {
                section id=(format!("check-{index}")) { (details(answer)) }
            }
        };
        document(&text::title(&self.model, &self.target), body)
    }
}

fn details(answer: &Answer) -> Markup {
    let Answer { check, outcome, explanation } = answer;
    html! {
        h2 {
            (badge(words::verdict(answer.verdict()))) " " (answer.name())
            @if let Some(value) = answer.value() { " = " (words::value(value)) }
        }
        @if !check.text.is_empty() && check.text != check.name { p { code { (check.text) } } }
        @if let [meaning, proof @ ..] = explanation.as_slice() {
            p { @for (position, piece) in meaning.split('`').enumerate() {
                @if position % 2 == 1 { code { (piece) } } @else { (piece) }
            } }
            @if !proof.is_empty() { ul.invariants { @for line in proof { li { code { (line) } } } } }
        }
        @if !outcome.note.is_empty() { p.quiet { (outcome.note) } }
        @for warning in answer.warnings() { p.warning { (warning) } }
        @for witness in &outcome.witnesses { (run(answer.run_title(), &TraceView::new(check, witness, LONGEST_WHOLE_RUN))) }
    }
}

fn run(title: &str, trace: &TraceView) -> Markup {
    let sequence = Sequence::new(trace);
    html! {
        h3 { (title) ": " (trace.summary()) }
        @if !trace.rows.is_empty() {
            div.figures {
                (figure(&sequence.caption(), sequence.svg()))
                @if !trace.watched.is_empty() { (figure("Counts along the run", counts(trace))) }
            }
        }
        @if let Some(headline) = trace.end.headline() {
            p { (headline) }
            ul.ending { @for sentence in trace.end.details(MOST_WAITERS) { li { code { (sentence) } } } }
        }
        @if !trace.rows.is_empty() {
            h3 { "The run's flow: how often it takes each arc" }
            (automata(trace, &sequence.lanes))
            details { summary { "The trace as text" } code { (trace.witness.text(trace.network)) } }
        }
    }
}

fn counts(trace: &TraceView) -> Markup {
    let series = trace.watched.iter().enumerate().map(|(column, &name)| {
        let point = |(step, values): &(i128, Vec<i128>)| Point {
            x: *step as f64,
            y: values[column] as f64,
            tip: format!("{} after step {step}", values[column]),
        };
        Series { name: name.into(), points: trace.samples.iter().map(point).collect() }
    });
    Plot {
        class: "counts",
        x: ("step", Scale::Whole),
        y: ("value", Scale::Whole),
        series: series.collect(),
        scatter: false,
    }
    .svg()
}

fn automata(trace: &TraceView, lanes: &[Lane]) -> Markup {
    let involved = lanes.iter().filter_map(|lane| if let Lane::Process(id, _) = lane { Some(*id) } else { None });
    let (network, involved) = (trace.network, involved.dedup().collect_vec());
    let usage = Usage::of(network, trace.witness, &involved);
    let processes = involved.iter().map(|&id| Graph::of_automaton(network, id, &usage));
    let net = Some(net::graph(network, Some(&usage))).filter(|graph| !graph.nodes.is_empty());
    let is_large = |graph: &Graph| graph.size() > LARGEST_GRAPH;
    html! {
        div.figures {
            @for graph in chain(processes, net) {
                @let cut = is_large(&graph);
                @let graph = if cut { graph.taken_part() } else { graph };
                @if is_large(&graph) || graph.nodes.is_empty() {
                    p.quiet { (graph.title) " is too large to draw." }
                } @else {
                    (figure(&format!("{}{}", graph.title, if cut { ", only the arcs taken" } else { "" }), svg::inline(&graph)))
                }
            }
        }
    }
}
