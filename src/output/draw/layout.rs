//! Places a graph in columns, from left to right.
//!
//! A node's distance from the start gives it an even column. An edge has a slot in every column
//! that it crosses, the first of which holds its label, so that nothing overlaps. Each column is then
//! sorted and spaced, several times over, to bring each slot level with those that it is joined to.

use std::collections::VecDeque;

use itertools::{Itertools, chain};

use super::graph::Graph;
use super::page::{LINE, text_width};

/// Odd, so that the last pass goes from left to right and chains come out straight.
const PASSES: usize = 9;
const MARGIN: f64 = 10.0;
const NARROWEST_GAP: f64 = 22.0;
const WIDEST_GAP: f64 = 160.0;

/// The room above a node for its loops, without their labels.
pub const LOOP: f64 = 24.0;

/// The room for a node, or for an edge on its way through a column.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    /// The centre of a node, or the middle of an edge's level stretch.
    pub x: f64,
    pub y: f64,
    /// That of the whole column.
    pub width: f64,
    column: usize,
    above: f64,
    below: f64,
    joined: Vec<usize>,
}

pub struct Layout {
    /// The graph's nodes come first.
    pub slots: Vec<Slot>,
    /// Each edge's slots, from its source on. A loop has none.
    pub routes: Vec<std::ops::Range<usize>>,
    pub width: f64,
    pub height: f64,
}

/// The width and the height of some lines of text.
pub fn extent(text: &str) -> (f64, f64) {
    (text.lines().map(text_width).fold(0.0, f64::max), text.lines().count() as f64 * LINE)
}

/// Half the width and half the height of a node with this label.
pub fn radii(label: &str) -> (f64, f64) {
    let (width, height) = extent(label);
    ((width / 2.0 + 0.75 * height).max(16.0).round(), (height / 2.0 + 8.0).max(15.0).round())
}

impl Layout {
    pub fn of(graph: &Graph) -> Self {
        let nodes = graph.nodes.iter().zip(distances(graph)).map(|(node, distance)| {
            let (across, up) = radii(&node.label);
            Slot { width: 2.0 * across, column: 2 * distance, above: up + 6.0, below: up + 6.0, ..Slot::default() }
        });
        let mut layout = Self { slots: nodes.collect(), routes: Vec::new(), width: 0.0, height: 0.0 };
        for edge in &graph.edges {
            let start = layout.slots.len();
            layout.route(edge.from, edge.to, extent(&edge.short_label()));
            layout.routes.push(start..layout.slots.len());
        }
        for node in graph.edges.iter().filter(|edge| edge.from == edge.to).map(|edge| edge.from).unique() {
            layout.slots[node].above += LOOP;
        }
        let mut columns = vec![Vec::new(); layout.slots.iter().map(|slot| slot.column + 1).max().unwrap_or(0)];
        layout.slots.iter().enumerate().for_each(|(index, slot)| columns[slot.column].push(index));
        for pass in 0..PASSES {
            if pass % 2 == 0 {
                columns.iter_mut().for_each(|column| layout.level(column, |other, own| other < own));
            } else {
                columns.iter_mut().rev().for_each(|column| layout.level(column, |other, own| other > own));
            }
        }
        layout.spread(&columns);
        layout
    }

    fn route(&mut self, from: usize, to: usize, (width, height): (f64, f64)) {
        if from == to {
            let node = &mut self.slots[from];
            (node.width, node.above) = (node.width.max(width), node.above + height);
            return;
        }
        let (first, start, end) = (self.slots.len(), self.slots[from].column, self.slots[to].column);
        let crossed =
            if start <= end { (start + 1..end.max(start + 2)).collect_vec() } else { (end + 1..start).rev().collect() };
        self.slots.extend(crossed.into_iter().map(|column| Slot { column, above: 5.0, below: 5.0, ..Slot::default() }));
        self.slots[first].width = width;
        self.slots[first].above += height;
        for (one, other) in chain![[from], first..self.slots.len(), [to]].tuple_windows() {
            self.slots[one].joined.push(other);
            self.slots[other].joined.push(one);
        }
    }

    /// Puts each slot as near as there is room to the mean of its neighbours on one side.
    fn level(&mut self, column: &mut Vec<usize>, is_guide: impl Fn(usize, usize) -> bool) {
        let wish = |&index: &usize| {
            let slot = &self.slots[index];
            let guides =
                slot.joined.iter().map(|&other| &self.slots[other]).filter(|other| is_guide(other.column, slot.column));
            let (sum, count) = guides.fold((0.0, 0.0), |(sum, count), other| (sum + other.y, count + 1.0));
            (if count > 0.0 { sum / count } else { slot.y }, index)
        };
        let wishes = column.iter().map(wish).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        *column = wishes.iter().map(|&(_, index)| index).collect();
        // Stack the slots tightly. Neighbours whose wishes collide then move as one block, by their mean.
        let (mut bottom, mut blocks) = (0.0, Vec::<(f64, usize)>::new());
        for &(wish, index) in &wishes {
            let slot = &mut self.slots[index];
            slot.y = bottom + slot.above;
            bottom = slot.y + slot.below;
            let (mut sum, mut count) = (wish - slot.y, 1);
            while let Some(upper) = blocks.pop_if(|upper| upper.0 / upper.1 as f64 >= sum / count as f64) {
                (sum, count) = (sum + upper.0, count + upper.1);
            }
            blocks.push((sum, count));
        }
        let shifts = blocks.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
        column.iter().zip(shifts).for_each(|(&index, shift)| self.slots[index].y += shift);
    }

    /// Sets the columns side by side, further apart where edges climb far, and all within the picture.
    fn spread(&mut self, columns: &[Vec<usize>]) {
        let top = self.slots.iter().map(|slot| slot.y - slot.above).fold(f64::MAX, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.y = (slot.y - top + MARGIN).round());
        self.height = self.slots.iter().map(|slot| slot.y + slot.below).fold(0.0, f64::max) + MARGIN;
        let mut left = MARGIN;
        for column in columns {
            let slots = || column.iter().map(|&index| &self.slots[index]);
            let width = slots().map(|slot| slot.width).fold(0.0, f64::max).ceil();
            let pairs = slots().flat_map(|slot| slot.joined.iter().map(move |other| (slot, other)));
            let onward = pairs
                .map(|(slot, &other)| (slot, &self.slots[other]))
                .filter(|(slot, other)| other.column > slot.column);
            let climb = onward.map(|(slot, other)| (slot.y - other.y).abs()).fold(0.0, f64::max);
            for &index in column {
                (self.slots[index].x, self.slots[index].width) = (left + width / 2.0, width);
            }
            self.width = left + width + MARGIN;
            left += width + (climb * 0.6).clamp(NARROWEST_GAP, WIDEST_GAP).round();
        }
    }
}

/// The fewest edges from the first node. What that does not reach is measured from its own first.
fn distances(graph: &Graph) -> impl Iterator<Item = usize> {
    let successors = graph.edges.iter().map(|edge| (edge.from, edge.to)).into_group_map();
    let mut distances = vec![None; graph.nodes.len()];
    for root in 0..graph.nodes.len() {
        let mut queue = VecDeque::from([(root, 0)]);
        while let Some((node, distance)) = queue.pop_front() {
            if distances[node].is_none() {
                distances[node] = Some(distance);
                queue.extend(successors.get(&node).into_iter().flatten().map(|&next| (next, distance + 1)));
            }
        }
    }
    distances.into_iter().flatten()
}
