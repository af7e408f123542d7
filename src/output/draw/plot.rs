//! Lines and points on two axes.

use itertools::Itertools;
use maud::{Markup, html};

use super::page::{LINE, picture, shortened, text_width};

const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 190.0;
const TOP: f64 = 26.0;

/// These stay apart for colour-blind readers.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777"];
const DASHES: [&str; 3] = ["none", "7 4", "2 3"];

/// More points than this are drawn without their dots.
const MOST_DOTS_ON_A_LINE: usize = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// Linear, with whole numbers as ticks.
    Whole,
    /// For positive values only.
    Logarithmic,
}

pub struct Point {
    pub x: f64,
    pub y: f64,
    /// Shown when the pointer rests on it.
    pub tip: String,
}

pub struct Series {
    pub name: String,
    pub points: Vec<Point>,
}

pub struct Plot<'a> {
    pub class: &'a str,
    pub x: (&'a str, Scale),
    pub y: (&'a str, Scale),
    pub series: Vec<Series>,
    /// Unjoined points, with the same range on both axes and a diagonal.
    pub scatter: bool,
}

struct Axis {
    scale: Scale,
    /// At least two, from the least value to the greatest.
    ticks: Vec<f64>,
}

impl Axis {
    fn new(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.minmax().into_option().unwrap_or((1.0, 1.0));
        let spaced = |low: f64, high: f64, step: f64| {
            let first = (low / step).floor();
            (0..=((high / step).ceil() - first).clamp(1.0, 10.0) as u32)
                .map(move |index| (first + f64::from(index)) * step)
        };
        let ticks = match scale {
            Scale::Logarithmic => {
                let (low, high) = (low.log10(), high.log10());
                spaced(low, high, ((high - low) / 6.0).ceil().max(1.0)).map(|power| 10_f64.powi(power as i32)).collect()
            }
            Scale::Whole => {
                let (low, high) = (low.min(0.0), high.max(0.0));
                let least = ((high - low) / 5.0).max(1.0);
                let unit = 10_f64.powi(least.log10().floor() as i32);
                let step = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit).find(|&step| step >= least);
                spaced(low, high, step.unwrap_or(10.0 * unit)).collect()
            }
        };
        Self { scale, ticks }
    }

    /// From 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let place = |value: f64| if self.scale == Scale::Logarithmic { value.log10() } else { value };
        let (low, high) = (place(self.ticks[0]), place(self.ticks[self.ticks.len() - 1]));
        (place(value) - low) / (high - low)
    }
}

fn tick_label(value: f64) -> String {
    if value.abs() >= 1e6 { format!("{value:e}") } else { format!("{}", value + 0.0) }
}

impl Plot<'_> {
    pub fn svg(&self) -> Markup {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let axis = |scale, own: fn(&Point) -> f64, other: fn(&Point) -> f64| {
            Axis::new(scale, points().map(own).chain(points().filter(|_| self.scatter).map(other)))
        };
        let across = axis(self.x.1, |point| point.x, |point| point.y);
        let up = axis(self.y.1, |point| point.y, |point| point.x);
        let left = up.ticks.iter().map(|&tick| text_width(&tick_label(tick))).fold(0.0, f64::max).round() + 12.0;
        let x = |value| (left + across.share(value) * WIDTH).round();
        let y = |value| (TOP + (1.0 - up.share(value)) * HEIGHT).round();
        let (right, bottom) = (left + WIDTH, TOP + HEIGHT);
        let legend = |index: usize| bottom + 52.0 + index as f64 * LINE;
        let body = html! {
            text.faint x="0" y="12" { (self.y.0) }
            text.faint.end x=(right) y=(bottom + 32.0) { (self.x.0) }
            @for &tick in &up.ticks {
                line.grid x1=(left) x2=(right) y1=(y(tick)) y2=(y(tick)) {}
                text.faint.end x=(left - 6.0) y=(y(tick) + 4.0) { (tick_label(tick)) }
            }
            @for &tick in &across.ticks {
                line.grid x1=(x(tick)) x2=(x(tick)) y1=(TOP) y2=(bottom) {}
                text.faint.middle x=(x(tick)) y=(bottom + 16.0) { (tick_label(tick)) }
            }
            @if self.scatter { line.edge x1=(left) y1=(bottom) x2=(right) y2=(TOP) {} }
            @for (index, series) in self.series.iter().enumerate() {
                @let colour = COLOURS[index % COLOURS.len()];
                @let dashes = DASHES[index % DASHES.len()];
                g.series fill=(colour) {
                    @if !self.scatter {
                        @let corners = series.points.iter().map(|point| (x(point.x), y(point.y))).dedup();
                        polyline fill="none" stroke=(colour) stroke-width="2" stroke-dasharray=(dashes)
                            points=(corners.map(|(x, y)| format!("{x},{y}")).join(" ")) {}
                        line x1=(left) x2=(left + 24.0) y1=(legend(index) - 4.0) y2=(legend(index) - 4.0)
                            stroke=(colour) stroke-width="2" stroke-dasharray=(dashes) {}
                    }
                    @if self.scatter || series.points.len() <= MOST_DOTS_ON_A_LINE {
                        @for point in &series.points {
                            circle cx=(x(point.x)) cy=(y(point.y)) r="3" { title { (point.tip) } }
                        }
                    }
                    circle cx=(left + 12.0) cy=(legend(index) - 4.0) r="3" {}
                    text x=(left + 32.0) y=(legend(index)) { (shortened(&series.name, 52)) }
                }
            }
        };
        let description = format!("{} against {}", self.y.0, self.x.0);
        picture(self.class, &description, right + 30.0, legend(self.series.len()), body)
    }
}
