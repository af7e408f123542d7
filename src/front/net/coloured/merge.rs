//! Merges the colours that the net treats alike. To a question that names no colour, the result is bisimilar.
//!
//! A class is cut into intervals at each constant that a guard or an input arc tests for. It stays whole if the
//! net ever takes a successor, or needs two of its colours to be equal or in order. Otherwise any token of an
//! interval enables what any other does, and firing gives tokens of the same intervals.

use std::collections::BTreeSet;
use std::convert::Infallible;

use itertools::Itertools;

use super::{Bag, Class, Colour, ColouredNet, Guard};

/// By class: where its intervals begin, or `None` if every colour is on its own.
type Cuts = Vec<Option<BTreeSet<u32>>>;

fn set_apart(cuts: &mut Cuts, class: usize, colour: u32) {
    if let Some(cuts) = &mut cuts[class] {
        cuts.extend([colour, colour + 1]);
    }
}

impl ColouredNet {
    /// `None` if nothing can be merged.
    pub fn merged(&self) -> Option<Self> {
        let starts = |(class, cuts): (usize, Option<BTreeSet<u32>>)| match cuts {
            Some(cuts) => cuts.range(..self.count(class)).copied().collect_vec(),
            None => (0..self.count(class)).collect(),
        };
        let starts = self.cuts().into_iter().enumerate().map(starts).collect_vec();
        if starts.iter().zip(&self.classes).all(|(starts, class)| starts.len() == class.names.len()) {
            return None;
        }
        let moved = |class: usize, colour: Colour| match colour {
            Colour::Constant(value) => {
                Colour::Constant(starts[class].partition_point(|&start| start <= value) as u32 - 1)
            }
            other => other,
        };
        let move_bag = |place: usize, bag: &mut Bag| {
            let Ok(new) = bag.map::<Infallible>(&mut |weight, colours| {
                let colours = self.places[place].classes.iter().zip(colours);
                Ok(Bag::Tuple(weight, colours.map(|(&class, &colour)| moved(class, colour)).collect()))
            });
            *bag = new;
        };
        let mut merged = self.clone();
        merged.classes = self.classes.iter().zip(&starts).map(|(class, starts)| intervals(class, starts)).collect();
        merged.places.iter_mut().enumerate().for_each(|(place, declared)| move_bag(place, &mut declared.initial));
        for transition in &mut merged.transitions {
            transition.inputs.iter_mut().chain(&mut transition.outputs).for_each(|(place, bag)| move_bag(*place, bag));
            move_guard(&mut transition.guard, &moved);
        }
        Some(merged)
    }

    fn cuts(&self) -> Cuts {
        let mut cuts = vec![Some(BTreeSet::from([0])); self.classes.len()];
        for (place, declared) in self.places.iter().enumerate() {
            self.cut_for_bag(&mut cuts, place, &declared.initial, None);
        }
        for transition in &self.transitions {
            let mut is_taken = vec![false; self.variables.len()];
            transition
                .inputs
                .iter()
                .for_each(|(place, bag)| self.cut_for_bag(&mut cuts, *place, bag, Some(&mut is_taken)));
            transition.outputs.iter().for_each(|(place, bag)| self.cut_for_bag(&mut cuts, *place, bag, None));
            for (class, sides) in transition.guard.comparisons() {
                for side in sides {
                    match side {
                        Colour::Constant(colour) => set_apart(&mut cuts, class, colour),
                        Colour::Variable(_, 0) if sides.iter().any(|side| side.variable().is_none()) => {}
                        _ => cuts[class] = None,
                    }
                }
            }
        }
        cuts
    }

    /// For an input arc, `is_taken` has the variables that the transition's other inputs use.
    fn cut_for_bag(&self, cuts: &mut Cuts, place: usize, bag: &Bag, mut is_taken: Option<&mut Vec<bool>>) {
        for (weight, colours, is_in_difference) in bag.tuples() {
            let is_input = is_taken.is_some();
            let is_one_token = weight == 1 && !colours.contains(&Colour::All);
            for (&class, &colour) in self.places[place].classes.iter().zip(colours) {
                let is_blind = match colour {
                    Colour::Constant(colour) => {
                        if is_input || is_in_difference {
                            set_apart(cuts, class, colour);
                        }
                        true
                    }
                    Colour::All => !is_input,
                    Colour::Variable(variable, shift) => {
                        let is_joined =
                            is_taken.as_mut().is_some_and(|taken| std::mem::replace(&mut taken[variable], true));
                        shift == 0 && !is_in_difference && !is_joined && (is_one_token || !is_input)
                    }
                };
                if !is_blind {
                    cuts[class] = None;
                }
            }
        }
    }
}

/// An interval is called `FIRST~LAST`.
fn intervals(class: &Class, starts: &[u32]) -> Class {
    let ends = starts.iter().map(|&start| start as usize).chain([class.names.len()]).tuple_windows();
    let interval = |(start, end): (usize, usize)| match &class.names[start..end] {
        [first, .., last] => (format!("{first}~{last}"), (end - start) as i64),
        _ => (class.names[start].clone(), 1),
    };
    let (names, sizes) = ends.map(interval).unzip();
    Class { names, sizes }
}

fn move_guard(guard: &mut Guard, moved: &impl Fn(usize, Colour) -> Colour) {
    match guard {
        Guard::Compare(class, left, _, right) => (*left, *right) = (moved(*class, *left), moved(*class, *right)),
        Guard::Not(inner) => move_guard(inner, moved),
        Guard::All(parts) | Guard::Any(parts) => parts.iter_mut().for_each(|part| move_guard(part, moved)),
    }
}
