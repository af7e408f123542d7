//! Graphs as SVG.

use itertools::Itertools;
use maud::{Markup, PreEscaped, html};

use super::graph::{Edge, Graph, Line, Node, Shape};
use super::layout::{LOOP, Layout, Slot, extent, radii};
use super::page::{LINE, PICTURE_STYLE, picture, text_width};

/// In nodes plus edges. Every edge may cross every column, so a picture can grow as the square of this.
pub const LARGEST_GRAPH: usize = 2000;

type Point = (f64, f64);

/// One graph, for a page.
pub fn inline(graph: &Graph) -> Markup {
    let layout = Layout::of(graph);
    picture("graph", &graph.title, layout.width, layout.height, body(graph, &layout))
}

/// A file with the graphs under one another.
pub fn standalone(title: &str, graphs: &[Graph]) -> String {
    let (mut width, mut height) = (0.0_f64, 0.0);
    let mut parts = Vec::new();
    for graph in graphs {
        let layout = Layout::of(graph);
        parts.push(html! {
            text.title x="10" y=(height + 24.0) { (graph.title) }
            g transform=(format!("translate(0 {})", height + 28.0)) { (body(graph, &layout)) }
        });
        width = width.max(layout.width).max(text_width(&graph.title) * 1.2 + 20.0);
        height += layout.height.ceil() + 30.0;
    }
    let body = html! {
        style { (PreEscaped(PICTURE_STYLE)) }
        rect width="100%" height="100%" fill="white" {}
        @for part in parts { (part) }
    };
    picture("graph", title, width, height, body).into_string() + "\n"
}

fn body(graph: &Graph, layout: &Layout) -> Markup {
    // For each node, how many loops are drawn and how high their labels reach.
    let mut loops = vec![(0.0, 0.0); graph.nodes.len()];
    let edges = graph.edges.iter().zip(&layout.routes).map(|(edge, route)| {
        let [from, to] =
            [edge.from, edge.to].map(|index| Placed { node: &graph.nodes[index], slot: &layout.slots[index] });
        match &layout.slots[route.clone()] {
            [] => self_loop(edge, &from, &mut loops[edge.from]),
            slots => routed_edge(edge, &from, slots, &to),
        }
    });
    html! {
        @for edge in edges { (edge) }
        @for (node, slot) in graph.nodes.iter().zip(&layout.slots) { (Placed { node, slot }.markup()) }
    }
}

struct Placed<'a> {
    node: &'a Node,
    slot: &'a Slot,
}

impl Placed<'_> {
    /// Where the line from the centre to a point outside meets the outline.
    fn outline_towards(&self, (x, y): Point) -> Point {
        let ((across, up), (dx, dy)) = (radii(&self.node.label), (x - self.slot.x, y - self.slot.y));
        let (wide, high) = ((dx / across).abs(), (dy / up).abs());
        let times = if self.node.shape == Shape::Transition { wide.max(high) } else { wide.hypot(high) };
        (self.slot.x + dx / times, self.slot.y + dy / times)
    }

    fn markup(&self) -> Markup {
        let (&Slot { x, y, .. }, (across, up)) = (self.slot, radii(&self.node.label));
        let shape = match self.node.shape {
            Shape::Initial => "initial",
            Shape::State => "state",
            Shape::Error => "error",
            Shape::Place => "place",
            Shape::Transition => "transition",
        };
        html! {
            @if self.node.shape == Shape::Transition {
                rect.node.(shape) x=(x - across) y=(y - up) width=(2.0 * across) height=(2.0 * up) {}
            } @else {
                ellipse.node.(shape).marked[self.node.marked] cx=(x) cy=(y) rx=(across) ry=(up) {}
            }
            (text(&self.node.label, (x, y + extent(&self.node.label).1 / 2.0)))
        }
    }
}

/// Centred lines that stand on a point.
fn text(lines: &str, (x, y): Point) -> Markup {
    let top = y - extent(lines).1;
    html! {
        @for (index, line) in lines.lines().enumerate() {
            text.middle x=(x.round()) y=((top + (index + 1) as f64 * LINE).round() - 4.0) { (line) }
        }
    }
}

fn self_loop(edge: &Edge, at: &Placed, (earlier, stacked): &mut (f64, f64)) -> Markup {
    let (x, top) = (at.slot.x, at.slot.y - radii(&at.node.label).1);
    let spread = 16.0 + 8.0 * *earlier;
    let controls = [(x - spread, top - LOOP - 4.0 * *earlier), (x + spread, top - LOOP - 4.0 * *earlier)];
    let [start, end] = controls.map(|control| at.outline_towards(control));
    let path = format!("M {} C {} {} {}", pair(start), pair(controls[0]), pair(controls[1]), pair(end));
    let markup = arrow(edge, &path, controls[1], end, (x, top - LOOP + 2.0 - *stacked));
    (*earlier, *stacked) = (*earlier + 1.0, *stacked + extent(&edge.short_label()).1);
    markup
}

/// An edge is level within each column, and bends between them.
fn routed_edge(edge: &Edge, from: &Placed, slots: &[Slot], to: &Placed) -> Markup {
    let (first, last) = (&slots[0], &slots[slots.len() - 1]);
    let facing = |slot: &Slot, other: &Slot| (slot.x + (slot.width / 2.0).copysign(other.x - slot.x), slot.y);
    let bend = |slot: &Slot, node: &Placed| (facing(slot, node.slot).0.midpoint(facing(node.slot, slot).0), slot.y);
    let (leaving, arriving) = (bend(first, from), bend(last, to));
    let mut path =
        format!("M {} Q {} {}", pair(from.outline_towards(leaving)), pair(leaving), pair(facing(first, from.slot)));
    for (one, next) in slots.iter().tuple_windows().filter(|(one, next)| one.y != next.y) {
        let (exit, entry) = (facing(one, next), facing(next, one));
        let middle = exit.0.midpoint(entry.0);
        path += &format!(" H {:.0} C {} {} {}", exit.0, pair((middle, one.y)), pair((middle, next.y)), pair(entry));
    }
    // Between two nodes of one column, it turns round under its label.
    if from.slot.x == to.slot.x {
        path += &format!(" H {:.0}", first.x + first.width / 2.0);
    }
    let tip = to.outline_towards(arriving);
    path += &format!(" H {:.0} Q {} {}", facing(last, to.slot).0, pair(arriving), pair(tip));
    arrow(edge, &path, arriving, tip, (first.x, first.y - 1.0))
}

/// The path, a head that points from the control point to the tip, and the label.
fn arrow(edge: &Edge, path: &str, control: Point, tip: Point, label: Point) -> Markup {
    let (dx, dy) = (control.0 - tip.0, control.1 - tip.1);
    let (dx, dy) = (dx * 9.0 / dx.hypot(dy), dy * 9.0 / dx.hypot(dy));
    let corner = |side: f64| (tip.0 + dx - dy * side, tip.1 + dy + dx * side);
    html! {
        g.edge.taken[edge.line == Line::Taken].inhibitor[edge.line == Line::Inhibitor] {
            path d=(path) {}
            polygon points=([tip, corner(0.4), corner(-0.4)].map(pair).join(" ")) {}
        }
        (text(&edge.short_label(), label))
    }
}

fn pair((x, y): Point) -> String {
    format!("{x:.0},{y:.0}")
}
