//! Graphs as SVG. layout-rs places the nodes; the markup is ours, so that it can share a page.

use itertools::Itertools;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, PreEscaped, html};

use super::graph::{Graph, Line, Node, Shape};
use super::page::{LETTER, LINE, PICTURE_STYLE, picture, text_width};

/// In nodes plus edges. The layout's time grows faster than the square of this.
pub const LARGEST_GRAPH: usize = 400;

pub fn fits(graph: &Graph) -> bool {
    graph.nodes.len() + graph.edges.len() <= LARGEST_GRAPH
}

/// One graph, for a page.
pub fn inline(graph: &Graph) -> Markup {
    let (width, height, body) = lay_out(graph);
    picture("graph", &graph.title, width, height, body)
}

/// A file with the graphs under one another.
pub fn standalone(title: &str, graphs: &[Graph]) -> String {
    let (mut width, mut height) = (0.0_f64, 0.0);
    let mut parts = Vec::new();
    for graph in graphs {
        let (own_width, own_height, body) = lay_out(graph);
        parts.push(html! {
            text.title x="10" y=(height + 24.0) { (graph.title) }
            g transform=(format!("translate(0 {})", height + 34.0)) { (body) }
        });
        width = width.max(own_width).max(text_width(&graph.title) * 1.2 + 20.0);
        height += own_height + 40.0;
    }
    let body = html! {
        style { (PreEscaped(PICTURE_STYLE)) }
        rect width="100%" height="100%" fill="white" {}
        @for part in parts { (part) }
    };
    picture("graph", title, width, height, body).into_string() + "\n"
}

fn lay_out(graph: &Graph) -> (f64, f64, Markup) {
    let direction = Orientation::LeftToRight;
    // The library takes a letter to be as wide as the font is high.
    let look = StyleAttr { font_size: LETTER.ceil() as usize, ..StyleAttr::simple() };
    let mut visual = VisualGraph::new(direction);
    let handles = graph.nodes.iter().map(|node| {
        let widest = node.label.lines().map(text_width).fold(0.0, f64::max);
        let size = Point::new((widest + 22.0).max(32.0), node.label.lines().count().max(1) as f64 * LINE + 16.0);
        let shape = if node.shape == Shape::Transition { ShapeKind::new_box } else { ShapeKind::new_circle };
        let element = Element::create(shape(&node.label), look.clone(), direction, size);
        visual.add_node(Element { properties: Some(classes(node)), ..element })
    });
    let handles = handles.collect_vec();
    for edge in &graph.edges {
        let class = match edge.line {
            Line::Plain => "edge",
            Line::Taken => "edge taken",
            Line::Inhibitor => "edge inhibitor",
        };
        // Blank lines make up for the narrow font's height.
        let text = edge.short_label().replace('\n', "\n\n");
        let arrow = Arrow { text, look: look.clone(), properties: Some(class.into()), ..Arrow::default() };
        visual.add_edge(arrow, handles[edge.from], handles[edge.to]);
    }
    let mut canvas = Canvas { shapes: Vec::new(), texts: Vec::new(), low: Point::splat(f64::MAX), high: Point::zero() };
    if handles.is_empty() {
        return (0.0, 0.0, html! {});
    }
    visual.do_it(false, false, false, &mut canvas);
    let Canvas { shapes, texts, low, high } = canvas;
    let body = html! {
        g transform=(format!("translate({:.0} {:.0})", 10.0 - low.x, 10.0 - low.y)) {
            @for part in shapes.into_iter().chain(texts) { (part) }
        }
    };
    ((high.x - low.x + 20.0).ceil(), (high.y - low.y + 20.0).ceil(), body)
}

fn classes(node: &Node) -> String {
    let shape = match node.shape {
        Shape::Initial => "initial",
        Shape::State => "state",
        Shape::Error => "error",
        Shape::Place => "place",
        Shape::Transition => "transition",
    };
    format!("node {shape}{}", if node.marked { " marked" } else { "" })
}

struct Canvas {
    shapes: Vec<Markup>,
    /// Drawn last, so that no line crosses them.
    texts: Vec<Markup>,
    low: Point,
    high: Point,
}

impl Canvas {
    fn include(&mut self, centre: Point, size: Point) {
        let (low, high) = (centre.sub(size.scale(0.5)), centre.add(size.scale(0.5)));
        self.low = Point::new(self.low.x.min(low.x), self.low.y.min(low.y));
        self.high = Point::new(self.high.x.max(high.x), self.high.y.max(high.y));
    }
}

fn pair(point: Point) -> String {
    format!("{:.0},{:.0}", point.x, point.y)
}

/// A triangle that points from the control point to the tip.
fn arrowhead(control: Point, tip: Point) -> String {
    let back = control.sub(tip).scale(9.0 / control.distance_to(tip).max(0.001));
    let side = Point::new(-back.y, back.x).scale(0.4);
    [tip, tip.add(back).add(side), tip.add(back).sub(side)].map(pair).join(" ")
}

impl RenderBackend for Canvas {
    fn draw_rect(&mut self, at: Point, size: Point, _: &StyleAttr, class: Option<String>, _: Option<ClipHandle>) {
        self.include(at.add(size.scale(0.5)), size);
        self.shapes.push(html! { rect class=[class] x=(at.x.round()) y=(at.y.round()) width=(size.x.round()) height=(size.y.round()) {} });
    }

    fn draw_circle(&mut self, at: Point, size: Point, _: &StyleAttr, class: Option<String>) {
        self.include(at, size);
        let radius = size.scale(0.5);
        self.shapes.push(html! { ellipse class=[class] cx=(at.x.round()) cy=(at.y.round()) rx=(radius.x.round()) ry=(radius.y.round()) {} });
    }

    fn draw_text(&mut self, at: Point, text: &str, _: &StyleAttr) {
        let lines = text.lines().filter(|line| !line.is_empty()).collect_vec();
        for (index, line) in lines.iter().enumerate() {
            let y = at.y + (index as f64 - (lines.len() - 1) as f64 / 2.0) * LINE;
            self.include(Point::new(at.x, y), Point::new(text_width(line), LINE));
            self.texts.push(html! { text.middle.label x=(at.x.round()) y=(y.round() + 4.0) { (line) } });
        }
    }

    /// The path has the start and its control point, then each further point after its control point.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        class: Option<String>,
        _: &str,
    ) {
        let [(start, exit), rest @ ..] = path else { return };
        let Some(&(entry, end)) = rest.last() else { return };
        rest.iter().for_each(|&(_, point)| self.include(point, Point::splat(12.0)));
        let curves = rest.iter().map(|&(control, point)| format!("{} {}", pair(control), pair(point))).join(" S ");
        self.shapes.push(html! {
            g class=[class] {
                path d=(format!("M {} C {} {curves}", pair(*start), pair(*exit))) {}
                @if heads.0 { polygon points=(arrowhead(*exit, *start)) {} }
                @if heads.1 { polygon points=(arrowhead(entry, end)) {} }
            }
        });
    }

    // Only records and the library's debugging marks have plain lines and clips, and we use neither.
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
