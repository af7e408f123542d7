//! Graphs in Graphviz's language.

use super::graph::{Graph, Line, Shape};

/// Graphviz gives a meaning to backslashes, and to entities such as `&lt;`.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}

/// One cluster for each graph.
pub fn text(title: &str, graphs: &[Graph]) -> String {
    let mut lines = vec![format!("digraph {} {{\n  rankdir=LR;", quoted(title))];
    for (number, graph) in graphs.iter().enumerate() {
        lines.push(format!("  subgraph cluster_{number} {{\n    label={};", quoted(&graph.title)));
        for (index, node) in graph.nodes.iter().enumerate() {
            let look = match node.shape {
                Shape::Initial => ", penwidth=2.5",
                Shape::State | Shape::Place => "",
                Shape::Error => ", shape=octagon, color=red",
                Shape::Transition => ", shape=box",
            };
            lines.push(format!("    n{number}_{index} [label={}{look}];", quoted(&node.label)));
        }
        for edge in &graph.edges {
            let look = if edge.line == Line::Inhibitor { ", arrowhead=odot" } else { "" };
            let label = quoted(&edge.labels.join("\n"));
            lines.push(format!("    n{number}_{} -> n{number}_{} [label={label}{look}];", edge.from, edge.to));
        }
        lines.push("  }".into());
    }
    lines.join("\n") + "\n}\n"
}
