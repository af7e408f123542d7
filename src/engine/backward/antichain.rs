//! A set of markings that answers whether one of them lies below a given one.

use crate::engine::{Meter, Stopped};
use crate::model::PlaceId;

/// The markings that have at least these tokens. It is sorted, and no number is 0.
pub type Minimal = Vec<(PlaceId, i64)>;

/// A trie over the terms of its markings. One that a later one subsumes stays, and is passed over.
pub struct Antichain {
    nodes: Vec<Branch>,
    pending: Vec<(u32, usize, bool)>,
}

#[derive(Default)]
struct Branch {
    is_end: bool,
    /// Sorted.
    children: Vec<(PlaceId, i64, u32)>,
}

impl Antichain {
    pub fn new() -> Self {
        Self { nodes: vec![Branch::default()], pending: Vec::new() }
    }

    pub fn insert(&mut self, marking: &Minimal) {
        let mut node = 0;
        for &(place, tokens) in marking {
            let (fresh, children) = (self.nodes.len(), &mut self.nodes[node].children);
            match children.binary_search_by_key(&(place, tokens), |child| (child.0, child.1)) {
                Ok(position) => node = children[position].2 as usize,
                Err(position) => {
                    children.insert(position, (place, tokens, u32::try_from(fresh).expect("memory runs out first")));
                    self.nodes.push(Branch::default());
                    node = fresh;
                }
            }
        }
        self.nodes[node].is_end = true;
    }

    /// Whether a member is below the marking or, unless `strictly`, equal to it.
    pub fn has_below(&mut self, marking: &Minimal, strictly: bool, meter: &Meter) -> Result<bool, Stopped> {
        // A node, the first term that its children may match, and whether the way to it left something out.
        self.pending.clear();
        self.pending.push((0, 0, !strictly));
        while let Some((node, first, is_less)) = self.pending.pop() {
            let Branch { is_end, children } = &self.nodes[node as usize];
            if *is_end && (is_less || first < marking.len()) {
                return Ok(true);
            }
            meter.tick(1)?;
            let mut rest = &children[..];
            for (position, &(place, tokens)) in marking.iter().enumerate().skip(first) {
                rest = &rest[rest.partition_point(|child| child.0 < place)..];
                if rest.is_empty() {
                    break;
                }
                for child in rest.iter().take_while(|child| child.0 == place && child.1 <= tokens) {
                    self.pending.push((child.2, position + 1, is_less || position > first || child.1 < tokens));
                }
            }
        }
        Ok(false)
    }
}
